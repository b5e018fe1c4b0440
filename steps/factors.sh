#!/usr/bin/env bash
# Stage 5: emotion factors, i-vectors and supervectors.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/extract-factors.jobs "$@"
