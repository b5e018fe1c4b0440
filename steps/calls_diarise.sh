#!/usr/bin/env bash
# calls, stage 1: speakers and emotions along each new recording.
# shellcheck source=utils/path.sh
. "${EMOFACTOR_ROOT:-$(dirname "$0")/..}/utils/path.sh"

emofactor run-jobs log/diarise-calls.jobs "$@"
