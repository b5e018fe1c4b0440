#!/usr/bin/env bash
# IEMOCAP: it needs a signed licence, so it is only ever found.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only iemocap "$@"
