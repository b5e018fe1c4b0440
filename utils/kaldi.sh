# shellcheck shell=bash
# `use_kaldi` puts Kaldi's programs on the PATH, for the benchmarks and for the test of exported archives.

use_kaldi() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/emofactor/kaldi
  if command -v ivector-extract >/dev/null; then
    return
  fi
  if [ ! -x "$prefix/bin/ivector-extract" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "error: put Kaldi's programs on the PATH, or install micromamba so that they can be fetched" >&2
      return 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'kaldi=5.5.1172=cpu*' >&2
  fi
  export PATH=$PATH:$prefix/bin
}
