#!/usr/bin/env bash
# The second paper: language identification, the two-level system and the universal model.
#
# Second paper: Heracleous et al., Multilingual Speech Emotion Recognition on Japanese, English, and German.
# Sizes are the defaults of conf/systems.yaml. recipe.yaml names the tasks and the systems.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" multilingual "$@"

# Each corpus that is found becomes data/<corpus>: German, English and Japanese (section 2.1). Two languages are enough.
stage 0 local/emodb.sh
stage 0 local/ravdess.sh
stage 0 local/jtes.sh
stage 0 local/jvnv.sh

# Common Voice has no emotions. It tests language identification where the studio gives no clue.
stage 0 local/commonvoice.sh

# Each --corpus NAME=PATH of your own.
stage 0 local/added.sh

# Background speech, only for systems that you add with --systems. The second paper's own need none.
stage 0 local/background.sh

# Decode every recording, check the labels and the folds, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Cut each utterance to its speech, and compute 112 values every 10 ms: 12 cepstra and 10 x 10 shifted deltas
# (section 2.4 and eq. 5). Table 1 uses the 12 cepstra alone.
stage 1 steps/features.sh

# In each fold, a universal background model (UBM) of 256 Gaussians, from the training frames of all languages
# (section 3.1). Its stacked means are the supervector m.
stage 2 steps/ubm.sh

# Align the frames with the UBM, and sum them into each utterance's Baum-Welch statistics: a count, and a
# vector of 112 values, for each of the 256 Gaussians.
stage 3 steps/statistics.sh

# From each fold's training statistics, the total variability matrix T, of rank 100. An utterance is m + T w (eq. 6).
stage 4 steps/subspaces.sh

# Each utterance's i-vector w, of 100 values (eq. 6).
stage 5 steps/factors.sh

# In each fold, train a CRF (eqs. 1 and 2), an SVM (eq. 3), PLDA (eq. 4), a DNN and a CNN on the i-vectors, and
# score the test utterances in three ways:
# - Identify the language (section 3.1).
# - Identify the language, then the emotion with that language's model (section 3.2).
# - Identify the emotion with one model of all languages (section 3.3).
stage 6 steps/scoring.sh

# From the scores, RESULTS.md, report.html and results.json: mean recall (eq. 7) for Tables 1 to 6, equal error
# rates for Table 7, and the DET curves of Figure 3.
stage 7 steps/report.sh
