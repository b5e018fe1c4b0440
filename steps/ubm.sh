#!/usr/bin/env bash
# Stage 2: the background's UBM, and one for each fold of the i-vector systems.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step train-ubm "$@"
