# shellcheck shell=bash
# Sourced by the scripts in recipes/, steps/ and local/. The options reach them as EMOFACTOR_* variables.
set -euo pipefail
trap 'exit 130' INT # even if the command that was running had just finished

# step COMMAND...: `emofactor COMMAND...`. Inside a recipe the process of `emofactor run` does it, and answers when done.
step() {
  if [ -n "${EMOFACTOR_STEPS:-}" ]; then
    { printf '%s\0' "$@" && echo; } >&"$EMOFACTOR_STEPS"
    read -r -u "$EMOFACTOR_STEPS" _
  elif [ -n "${EMOFACTOR_PYTHON:-}" ]; then
    "$EMOFACTOR_PYTHON" -P -m emofactor "$@"
  else
    emofactor "$@"
  fi
}

# stage N SCRIPT: run a script of this toolkit if N lies between --stage and --stop-stage.
stage() {
  if [ "$1" -ge "${EMOFACTOR_STAGE:?}" ] && [ "$1" -le "${EMOFACTOR_STOP_STAGE:?}" ]; then
    echo "== stage $1: $2" >&2
    bash "${root:?}/$2"
  fi
}
