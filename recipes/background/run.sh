#!/usr/bin/env bash
# Train a UBM and eigenvoices once, as models/background.h5, for other recipes' --background.
#
# First paper: Desplanques and Demuynck, Cross-lingual Speech Emotion Recognition through Factor Analysis.
# Sizes are the defaults of conf/systems.yaml.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" background "$@"

# Speech that has speakers but no emotion labels (section 3.1.2): your --background, or else up to 1.2 hours
# of LibriSpeech.
stage 0 local/background.sh

# Decode every recording, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Cut each utterance to its speech, and compute 67 values every 10 ms: 16 cepstra, 5 x 10 shifted deltas, and the
# log energy less its running mean (section 2.5 and eq. 11).
stage 1 steps/features.sh

# From the background's frames, a universal background model (UBM) of 64 diagonal Gaussians
# (sections 2.2 and 3.3). Its stacked means are the supervector m, of 64 x 67 values.
stage 2 steps/ubm.sh

# Align the frames with the UBM, and sum them into each utterance's Baum-Welch statistics: a count N and a
# vector f for each Gaussian (eqs. 4 and 5).
stage 3 steps/statistics.sh

# From the statistics of each speaker, 50 eigenvoices U. A speaker is m + U y (section 2.2 and eq. 2).
# The UBM and U are saved as models/background.h5, and those of degraded speech as models/background.degraded.h5.
stage 4 steps/subspaces.sh
