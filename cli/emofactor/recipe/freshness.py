"""Telling, from file states alone, that a command has nothing to do. Planning a large recipe takes seconds."""

from functools import cache

from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import file_state, fingerprint
from emofactor.util.resources import CONF, PACKAGE


@cache
def _program_key() -> str:
    files = [*PACKAGE.glob("*.py"), *PACKAGE.glob("*/*.py"), *PACKAGE.glob("report/*.*"), *CONF.iterdir()]
    return fingerprint({str(path): file_state(path) for path in files})


def inputs_key(work: WorkDir) -> str:
    """Covers all that a plan depends on: the program, the options, the data directories and the files they name."""
    sources = {path.name: work.recall(path.stem) for path in work.state.glob("source-*.json")}
    lists = sorted(path for path in work.root.glob("data/*/*") if not path.is_dir())
    states = [(str(path), file_state(path)) for path in [*lists, *(work.recall("watched") or ())]]
    return fingerprint(_program_key(), str(work.root), work.recall("experiment"), work.recall("pins"), sources, states)


def watch(work: WorkDir, paths: list[str]) -> bool:
    """Name the files outside the work directory that the plan read. True if they are others than before."""
    if changed := work.recall("watched") != paths:
        work.remember("watched", paths)
    return changed
