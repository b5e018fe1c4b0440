#!/usr/bin/env bash
# Stage 7: RESULTS.md, report.html and results.json.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step report "$@"
