# shellcheck shell=bash
# First-run set-up. `use_environment [extras]` sets $python to an interpreter that has emofactor.
# Source it with $root set to the top of the checkout.

find_python() {
  local candidate
  for candidate in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "error: emofactor needs Python 3.11 or newer, and none is on the PATH" >&2
  return 1
}

use_environment() {
  local extras=${1:-} venv=${EMOFACTOR_VENV:-${root:?}/.venv} base stamp
  if [ -n "${EMOFACTOR_PYTHON:-}" ]; then
    python=$EMOFACTOR_PYTHON
    return
  fi
  if [ -z "${EMOFACTOR_VENV:-}" ] && [ ! -d "$venv" ] && [ ! -w "$root" ]; then
    venv=${XDG_CACHE_HOME:-$HOME/.cache}/emofactor/venv
  fi
  python=$venv/bin/python
  # The stamp is written last, so an interrupted installation starts again.
  stamp=$venv/.installed${extras:+-$extras}
  if [ -x "$python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$root $(cksum <"$root/pyproject.toml")" ]; then
    return
  fi
  echo "Installing emofactor into $venv (once)" >&2
  if ! "$python" -m pip --version >/dev/null 2>&1; then
    base=$(find_python)
    "$base" -m venv "$venv" >&2
  fi
  if ! "$python" -m pip install --prefer-binary --editable "$root${extras:+[$extras]}" >"$venv/install.log" 2>&1; then
    tail -n 5 "$venv/install.log" >&2
    echo "error: the installation failed; its log is $venv/install.log" >&2
    return 1
  fi
  "$python" -m compileall -q "$root/cli" >/dev/null || true # not in a read-only checkout
  echo "$root $(cksum <"$root/pyproject.toml")" | tee "$venv/.installed" >"$stamp"
}
