#!/usr/bin/env bash
# run.sh [race|scale|inference] [options]: see docs/speed.md. Results go to benchmarks/out/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=utils/environment.sh
. "$root/utils/environment.sh"
# shellcheck source=utils/kaldi.sh
. "$root/utils/kaldi.sh"
use_environment

name=${1:-race}
case $name in
  race) use_kaldi ;;
  scale | inference) ;;
  *)
    echo "usage: $0 [race|scale|inference] [options]" >&2
    exit 2
    ;;
esac
export OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 OMP_NUM_THREADS=1
exec "${python:?}" "$root/benchmarks/$name.py" "${@:2}"
