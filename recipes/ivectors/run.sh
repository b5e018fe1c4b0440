#!/usr/bin/env bash
# Audio to i-vectors, without labels: run.sh --corpus SPEECH. Then: emofactor export ivector
# Options: run.sh --help
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../../utils/options.sh" ivectors "$@"

stage 0 local/background.sh
stage 0 steps/validate.sh
stage 1 steps/features.sh
stage 2 steps/ubm.sh
stage 3 steps/statistics.sh
stage 4 steps/subspaces.sh
stage 5 steps/factors.sh
