#!/usr/bin/env bash
# Every stage on synthetic speech, offline. Its figures say nothing about real speech.
#
# First paper: Desplanques and Demuynck, Cross-lingual Speech Emotion Recognition through Factor Analysis.
# Sizes are the defaults of conf/systems.yaml. recipe.yaml names the tasks and the systems.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" demo "$@"

# Synthesise data/demo: six speakers say five takes in each of four emotions. Each fold leaves one speaker out.
stage 0 local/demo.sh

# Synthesise the background: 30 other speakers, without emotion labels (first paper, section 3.1.2).
stage 0 local/background.sh

# Decode every recording, check the labels and the folds, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Cut each utterance to its speech, and compute its features.
# - For emotion factors, 67 values every 10 ms: 16 cepstra, 5 x 10 shifted deltas, and the log energy less its
#   running mean (first paper, section 2.5 and eq. 11).
# - For `light`, statistics of each utterance's pitch, energy and spectrum.
# Training utterances also get copies through a telephone line, in noise and with reverberation.
stage 1 steps/features.sh

# From the background's frames, a universal background model (UBM) of 64 diagonal Gaussians (first paper,
# sections 2.2 and 3.3). Its stacked means are the supervector m, of 64 x 67 values.
stage 2 steps/ubm.sh

# Align the frames with the UBM, and sum them into each utterance's Baum-Welch statistics: a count N and a
# vector f for each Gaussian (first paper, eqs. 4 and 5).
stage 3 steps/statistics.sh

# - From the background's statistics, 50 eigenvoices U. A speaker is m + U y (first paper, section 2.2 and eq. 2).
# - From each fold's training labels, the emotion matrix V: a column is one emotion's mean offset from its speakers
#   (eqs. 5 to 7). The UBM then moves to neutral speech, and V loses its neutral column (eqs. 8 and 9).
stage 4 steps/subspaces.sh

# - Each utterance's emotion factors: its offset from its speaker along the columns of V (first paper, eq. 3).
#   There is one for each emotion but neutral.
# - For `light`, the UBM's means adapted to the utterance: a supervector of 64 x 67 values.
stage 5 steps/factors.sh

# In each fold, train the back ends on the training vectors, and score the test vectors.
# - On emotion factors, the Gaussian back end (first paper, eq. 10) and an extreme learning machine (section 3.3).
# - For `light`, ridge regression.
# Then calibrate, and save models trained on all of the corpus in models/, for `emofactor predict`.
stage 6 steps/scoring.sh

# From the scores, RESULTS.md, report.html and results.json: accuracy on unseen speakers, with 95% intervals.
stage 7 steps/report.sh
