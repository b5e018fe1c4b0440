#!/usr/bin/env bash
# run.sh [race|encoder|scale|recipe|inference|papers] [options]: see docs/speed.md. Results go to benchmarks/out/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=utils/environment.sh
. "$root/utils/environment.sh"
# shellcheck source=utils/kaldi.sh
. "$root/utils/kaldi.sh"

name=${1:-race}
extras=
case $name in
  race) use_kaldi ;;
  encoder) extras=race ;;
  recipe) extras=neural ;;
  papers) extras=smile ;;
  scale | inference) ;;
  *)
    echo "usage: $0 [race|encoder|scale|recipe|inference|papers] [options]" >&2
    exit 2
    ;;
esac
use_environment "$extras"
export OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 OMP_NUM_THREADS=1
exec "${python:?}" "$root/benchmarks/$name.py" "${@:2}"
