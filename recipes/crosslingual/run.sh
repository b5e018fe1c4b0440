#!/usr/bin/env bash
# The first paper's Table 2: train on one corpus, or on all the others, and test on another.
#
# First paper: Desplanques and Demuynck, Cross-lingual Speech Emotion Recognition through Factor Analysis.
# Sizes are the defaults of conf/systems.yaml. recipe.yaml names the tasks and the systems.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" crosslingual "$@"

# Each corpus that is found becomes data/<corpus>. Two are enough.
# English is IEMOCAP, as in the paper; without it CREMA-D, and without that RAVDESS.
# The tasks use the emotions of the first paper's section 3.4: angry, happy, neutral and sad.
stage 0 local/emodb.sh
stage 0 local/iemocap.sh
stage 0 local/cremad.sh
stage 0 local/ravdess.sh
stage 0 local/jtes.sh
stage 0 local/jvnv.sh

# So does each --corpus NAME=PATH of your own.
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
# - For `light`, statistics of each utterance's pitch, energy and spectrum.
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
# Across corpora, V is learnt from the training corpora alone (section 3.4).
stage 4 steps/subspaces.sh

# - Each utterance's emotion factors: its offset from its speaker along the columns of V (first paper, eq. 3).
#   There is one for each emotion but neutral.
# - For `light`, the UBM's means adapted to the utterance: a supervector of 64 x 67 values.
stage 5 steps/factors.sh

# Train the back ends on one side of each task, and score the other side (first paper, section 3.4).
# - On emotion factors, the Gaussian back end (first paper, eq. 10).
# - On emotion factors, on 70 openSMILE features and on both, extreme learning machines (sections 2.6 and 3.3).
# - For `light`, ridge regression.
# Then calibrate, and save models of each corpus in models/, for `emofactor predict`.
stage 6 steps/scoring.sh

# From the scores, RESULTS.md, report.html and results.json: accuracy within and across corpora (first paper,
# Table 2), and the share of it that is lost on another corpus.
stage 7 steps/report.sh
