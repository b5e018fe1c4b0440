#!/usr/bin/env bash
# Stage 4: eigenvoices U, total variability T, and the emotion matrix V with its neutral shift.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step train-eigenvoices "$@"
step train-tv "$@"
step train-emotion-space "$@"
