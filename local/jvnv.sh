#!/usr/bin/env bash
# JVNV: found by name, or downloaded by the japanese recipe.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only jvnv "$@"
