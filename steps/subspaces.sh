#!/usr/bin/env bash
# Stage 4: eigenvoices U, total variability T, and the emotion matrix V with its neutral shift.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/{train-eigenvoices,train-tv,train-emotion-space}.jobs "$@"
