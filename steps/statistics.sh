#!/usr/bin/env bash
# Stage 3: Baum-Welch statistics under each UBM.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step accumulate-stats "$@"
