#!/usr/bin/env bash
# Stage 1: the front ends of the chosen systems.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/extract-features.jobs "$@"
