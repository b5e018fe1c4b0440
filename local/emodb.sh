#!/usr/bin/env bash
# EMO-DB: found by name, or downloaded by its own recipe.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only emodb "$@"
