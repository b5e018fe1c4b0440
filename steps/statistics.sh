#!/usr/bin/env bash
# Stage 3: Baum-Welch statistics under each UBM.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/accumulate-stats.jobs "$@"
