#!/usr/bin/env bash
# A general model: trained on EMO-DB, CREMA-D and BanglaSER, and tested on every other corpus that is found.
#
# It trains `general`, or with `--systems general-large` that one. docs/general.md describes the method.
# Sizes are the defaults of conf/systems.yaml. recipe.yaml names the tasks and the systems.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" general "$@"

# Each corpus that is found becomes data/<corpus>. --corpus adds one of yours to the training, and --test to the tests.
stage 0 emofactor prepare

# Decode every recording, check the labels, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Run the encoder on each training utterance's speech: nine layers of Whisper small, or 16 of w2v-BERT 2.0.
# The means of the layers over time make one vector. Each utterance also gets copies: through a telephone line, in
# a random room, at another speed, and cropped to a word or two.
# These vectors go straight to the back end, so there are no stages 2 to 5.
stage 1 steps/features.sh

# Fit a ridge regression from the vectors to five emotions. Each corpus is centred on itself, and weighs the same.
# The differences between speakers, and between an utterance and its copy, are penalised.
# From the scores of each corpus in turn, left out, fit the source and speaker factors (the first paper's idea, eq. 2).
# Save the model in models/.
stage 6 steps/scoring.sh

# Run `predict` on each corpus that the model has not heard, alone and adaptive, and write its card.
stage 7 steps/report.sh
