#!/usr/bin/env bash
# Synthetic voices.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only demo "$@"
