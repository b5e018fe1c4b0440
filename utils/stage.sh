# shellcheck shell=bash
# Sourced by the scripts in recipes/, steps/ and local/. The options reach them as EMOFACTOR_* variables.
set -euo pipefail
trap 'exit 130' INT # even if the command that was running had just finished

emofactor() {
  if [ -n "${EMOFACTOR_PYTHON:-}" ]; then
    "$EMOFACTOR_PYTHON" -P -m emofactor "$@"
  else
    command emofactor "$@"
  fi
}

# stage N SCRIPT: run a script of this toolkit if N lies between --stage and --stop-stage.
stage() {
  if [ "$1" -ge "${EMOFACTOR_STAGE:?}" ] && [ "$1" -le "${EMOFACTOR_STOP_STAGE:?}" ]; then
    echo "== stage $1: $2" >&2
    bash "${root:?}/$2"
  fi
}
