#!/usr/bin/env bash
# RAVDESS (English): its columns of both papers' tables.
# Options: run.sh --help
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../../utils/options.sh" ravdess "$@"

stage 0 local/ravdess.sh
stage 0 local/background.sh
stage 0 steps/validate.sh
stage 1 steps/features.sh
stage 2 steps/ubm.sh
stage 3 steps/statistics.sh
stage 4 steps/subspaces.sh
stage 5 steps/factors.sh
stage 6 steps/scoring.sh
stage 7 steps/report.sh
