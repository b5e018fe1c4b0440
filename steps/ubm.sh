#!/usr/bin/env bash
# Stage 2: the background's UBM, and one for each fold of the i-vector systems.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/train-ubm.jobs "$@"
