#!/usr/bin/env bash
# Common Voice: a seeded sample of German, English and Japanese.
# shellcheck source=utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

step prepare --only commonvoice "$@"
