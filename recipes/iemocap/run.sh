#!/usr/bin/env bash
# IEMOCAP (English): the first paper's Tables 1 to 3, and the second paper's systems.
#
# First paper: Desplanques and Demuynck, Cross-lingual Speech Emotion Recognition through Factor Analysis.
# Second paper: Heracleous et al., Multilingual Speech Emotion Recognition on Japanese, English, and German.
# Sizes are the defaults of conf/systems.yaml. recipe.yaml names the tasks and the systems.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" iemocap "$@"

# List IEMOCAP in data/iemocap: 5,531 utterances of ten actors in four emotions, with excitement counted as
# happiness (first paper, section 3.1.1). Each fold leaves one speaker out (section 3.2).
stage 0 local/iemocap.sh

# The figures across corpora (section 3.4) also need EMO-DB. It is found, given as --corpus emodb=PATH, or
# downloaded. If it cannot be had, the results say so, and the rest runs.
stage 0 local/emodb.sh

# Any other --corpus NAME=PATH, for --tasks such as iemocap4-to-NAME4.
stage 0 local/added.sh

# Background speech, which has speakers but no emotion labels (first paper, section 3.1.2): your --background,
# or else up to 1.2 hours of LibriSpeech. With neither, the packaged UBM and eigenvoices are used.
stage 0 local/background.sh

# Decode every recording, check the labels and the folds, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Cut each utterance to its speech, and compute its features.
# - For emotion factors, 67 values every 10 ms: 16 cepstra, 5 x 10 shifted deltas, and the log energy less its
#   running mean (first paper, section 2.5 and eq. 11).
# - For the first paper's baseline, 988 openSMILE features of each utterance (section 2.6).
# - For i-vectors, 112 values every 10 ms: 12 cepstra and 10 x 10 shifted deltas (second paper, section 2.4
#   and eq. 5).
# - For `light`, statistics of each utterance's pitch, energy and spectrum.
stage 1 steps/features.sh

# - From the background's frames, a universal background model (UBM) of 64 diagonal Gaussians (first paper,
#   sections 2.2 and 3.3). Its stacked means are the supervector m, of 64 x 67 values.
# - For i-vectors, a UBM of 256 Gaussians from each fold's training frames (second paper, section 3.1).
stage 2 steps/ubm.sh

# Align the frames with the UBM, and sum them into each utterance's Baum-Welch statistics: a count N and a
# vector f for each Gaussian (first paper, eqs. 4 and 5).
stage 3 steps/statistics.sh

# - From the background's statistics, 50 eigenvoices U. A speaker is m + U y (first paper, section 2.2 and eq. 2).
# - From each fold's training labels, the emotion matrix V: a column is one emotion's mean offset from its speakers
#   (eqs. 5 to 7). The UBM then moves to neutral speech, and V loses its neutral column (eqs. 8 and 9).
# - From each fold's training statistics, the total variability matrix T, of rank 100. An utterance is m + T w
#   (second paper, eq. 6).
stage 4 steps/subspaces.sh

# - Each utterance's emotion factors: its offset from its speaker along the columns of V (first paper, eq. 3).
#   There is one for each emotion but neutral. The oracle and context tasks pool the statistics of a speaker's
#   consecutive test utterances first (section 3.5). An oracle unit ends with its dialogue.
# - Each utterance's i-vector w, of 100 values (second paper, eq. 6).
# - For `light`, the UBM's means adapted to the utterance: a supervector of 64 x 67 values.
stage 5 steps/factors.sh

# In each fold, train the back ends on the training vectors, and score the test vectors.
# - On emotion factors, the Gaussian back end (first paper, eq. 10).
# - On emotion factors, on 70 openSMILE features and on both, extreme learning machines (sections 2.6 and 3.3).
# - On i-vectors, a CRF (second paper, eqs. 1 and 2), an SVM (eq. 3), PLDA (eq. 4), a DNN and a CNN.
# - For `light`, ridge regression.
# Then calibrate, and save models trained on all of the corpus in models/, for `emofactor predict`.
stage 6 steps/scoring.sh

# From the scores, RESULTS.md, report.html and results.json: accuracy for the first paper's Tables 1 to 3,
# the share of it that is lost on the other corpus, and mean recall (eq. 7) for the second paper's systems.
stage 7 steps/report.sh
