#!/usr/bin/env bash
# Stage 6: back ends and scores for each fold, calibration, and the saved models.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step train-backend "$@"
step score "$@"
