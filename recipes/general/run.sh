#!/usr/bin/env bash
# The general model: trained on EMO-DB, CREMA-D and BanglaSER, and tested on every other corpus that is found.
#
# docs/general.md describes the method, which is of neither paper.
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

# Run the first nine layers of Whisper small on each utterance's speech. The mean and standard deviation of each
# layer over time make one vector of 15,360 values.
# Training utterances are also run through a telephone line, and cropped to a word or two.
# These vectors go straight to the back end, so there are no stages 2 to 5.
stage 1 steps/features.sh

# Fit a ridge regression from the vectors to five emotions. Each corpus is centred on itself, and weighs the same.
# Calibrate it on each training corpus in turn, left out, and save it as models/general.h5. Then score the test corpora.
stage 6 steps/scoring.sh

# From the scores, the model card: its figures on each corpus that it has not heard.
stage 7 steps/report.sh
