#!/usr/bin/env bash
# The tests, in the checkout's own virtual environment. Arguments go to pytest.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=utils/environment.sh
. "$root/utils/environment.sh"
use_environment test
cd "$root"
exec "${python:?}" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
