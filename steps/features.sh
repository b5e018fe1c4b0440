#!/usr/bin/env bash
# Stage 1: the front ends of the chosen systems.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step extract-features "$@"
