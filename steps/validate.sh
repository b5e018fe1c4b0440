#!/usr/bin/env bash
# Stage 0: decode every recording, and check the labels and the folds.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step validate "$@"
