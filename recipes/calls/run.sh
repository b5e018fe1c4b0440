#!/usr/bin/env bash
# Who sounded distressed this week, and where to listen: run.sh --corpus CALLS.csv [--model MODEL]
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
starter=calls
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" calls "$@"

# Read each call's recording, client and date: from a table, a telephone system's log, or the names in a folder.
# Take in the listener's marks.
stage 0 local/calls.sh

# Cut each new recording into segments of one speaker's speech. The encoder gives each segment a speaker embedding,
# and the model gives it emotion scores. Similar embeddings are grouped into speakers. This takes nearly all the time.
stage 1 steps/calls_diarise.sh

# Find the client among each call's speakers: by their channel, by their profile, or as the speaker who recurs in
# their calls. From the client's segments, compute the call's distress, and its change against their earlier calls
# (docs/calls.md, "Distress and change"). This writes calls.csv and moments.csv.
stage 2 steps/calls_score.sh

# Cut each moment out as an MP3 file, and write report.html: the clients in order of their distress in the latest week.
stage 3 steps/calls_report.sh
