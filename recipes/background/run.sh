#!/usr/bin/env bash
# Train a UBM and eigenvoices once, as models/background.h5, for other recipes' --background.
# Options: run.sh --help
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../../utils/options.sh" background "$@"

stage 0 local/background.sh
stage 0 steps/validate.sh
stage 1 steps/features.sh
stage 2 steps/ubm.sh
stage 3 steps/statistics.sh
stage 4 steps/subspaces.sh
