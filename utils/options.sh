# shellcheck shell=bash
# Sourced first by every run.sh, with the recipe's name and the user's options.
# `emofactor run` checks the options, locks the work directory, and starts run.sh again to do the stages.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=utils/stage.sh
. "$root/utils/stage.sh"

if [ "${EMOFACTOR_RUN_PID:-}" != "$PPID" ]; then
  # shellcheck source=utils/environment.sh
  . "$root/utils/environment.sh"
  use_environment
  exec "${python:?}" -P -m emofactor run "$@"
fi
