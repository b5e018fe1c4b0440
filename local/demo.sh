#!/usr/bin/env bash
# Synthetic speech.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor prepare --only demo "$@"
