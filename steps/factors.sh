#!/usr/bin/env bash
# Stage 5: emotion factors, i-vectors and supervectors.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step extract-factors "$@"
