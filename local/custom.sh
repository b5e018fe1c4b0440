#!/usr/bin/env bash
# A user's table, folder or Kaldi data directory.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only custom "$@"
