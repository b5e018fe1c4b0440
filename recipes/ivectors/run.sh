#!/usr/bin/env bash
# Audio to i-vectors, without labels: run.sh --corpus SPEECH. Then: emofactor export ivector
#
# Second paper: Heracleous et al., Multilingual Speech Emotion Recognition on Japanese, English, and German.
# Sizes are the defaults of conf/systems.yaml.
# Options: run.sh --help. Copy this folder anywhere and edit it: the copy is what runs.
root=$(dirname "$0")/../..
[ -f "$root/utils/recipe.sh" ] || root=$(${EMOFACTOR_PYTHON:+"$EMOFACTOR_PYTHON" -m} emofactor root) ||
  { echo "error: outside the checkout, activate emofactor's environment or set EMOFACTOR_PYTHON" >&2 && exit 1; }
# shellcheck source=utils/recipe.sh
. "$root/utils/recipe.sh" ivectors "$@"

# List --corpus in data/speech. The extractor trains on it, or on --background if you give one.
stage 0 local/background.sh

# Decode every recording, and plan the jobs of the stages below.
stage 0 steps/validate.sh

# Cut each utterance to its speech, and compute 112 values every 10 ms: 12 cepstra and 10 x 10 shifted deltas
# (section 2.4 and eq. 5).
stage 1 steps/features.sh

# From the training frames, a universal background model (UBM) of 256 Gaussians (section 3.1).
# Its stacked means are the supervector m, of 256 x 112 values.
stage 2 steps/ubm.sh

# Align the frames with the UBM, and sum them into each utterance's Baum-Welch statistics: a count, and a
# vector of 112 values, for each of the 256 Gaussians.
stage 3 steps/statistics.sh

# From the training statistics, the total variability matrix T, of rank 100. An utterance is m + T w (eq. 6).
stage 4 steps/subspaces.sh

# The i-vector w of each utterance of --corpus: 100 values (eq. 6).
stage 5 steps/factors.sh
