#!/usr/bin/env bash
# JTES: available on request, so it is only ever found.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only jtes "$@"
