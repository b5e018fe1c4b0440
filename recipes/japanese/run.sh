#!/usr/bin/env bash
# JTES, JVNV, or a Japanese set of your own with the second paper's 28/20 split.
# Options: run.sh --help
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../../utils/options.sh" japanese "$@"

stage 0 local/jtes.sh
stage 0 local/jvnv.sh
stage 0 local/custom.sh
stage 0 local/background.sh
stage 0 steps/validate.sh
stage 1 steps/features.sh
stage 2 steps/ubm.sh
stage 3 steps/statistics.sh
stage 4 steps/subspaces.sh
stage 5 steps/factors.sh
stage 6 steps/scoring.sh
stage 7 steps/report.sh
