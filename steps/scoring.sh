#!/usr/bin/env bash
# Stage 6: back ends and scores for each fold, calibration, source and speaker factors, and the saved models.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/{train-backend,train-general,score,calibrate,apply-factors,make-model}.jobs "$@"
