#!/usr/bin/env bash
# Stage 0: decode every recording, check the labels and the folds, and write the job lists log/*.jobs.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor validate "$@" >&2
