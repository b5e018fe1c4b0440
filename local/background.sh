#!/usr/bin/env bash
# Speech without emotion labels: the user's, else LibriSpeech, else the packaged model.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only background "$@"
