"""A digest of the code that a result depends on. Comments, docstrings and layout do not change it."""

import ast
import json
import os
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from emofactor.util.fingerprint import digest, fingerprint
from emofactor.util.resources import PACKAGE, user_cache

# No result depends on the code of these modules, nor on what is imported only through them.
IGNORED_MODULES = {
    # They gather a job's facts, and the values of the facts are hashed instead.
    "emofactor",
    "emofactor.stages",
    "emofactor.stages.job",
    "emofactor.stages.manifest",
    "emofactor.system.settings",
    # They schedule, report and keep files, and compute nothing.
    "emofactor.store.atomic",
    "emofactor.store.workdir",
    "emofactor.util.cache",
    "emofactor.util.code_version",
    "emofactor.util.errors",
    "emofactor.util.progress",
    "emofactor.util.resources",
}
IGNORED_PACKAGES = ("emofactor.corpora", "emofactor.tables")  # what they read is among a job's facts
MAX_SAVED = 2000  # summaries in the user's cache; every edit of a module adds one


class Summary(NamedTuple):
    digest: str  # of the module's syntax tree
    imports: list[str]  # dotted names in this package; not all of them are modules


@cache
def code_version(module: str) -> str:
    return fingerprint(dependencies(module))


def dependencies(module: str) -> dict[str, str]:
    """The digest of this module, and of each module that it imports, directly or not."""
    saved = _saved_summaries()
    count = len(saved)
    digests: dict[str, str] = {}
    visited = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in visited or name in IGNORED_MODULES or name.startswith(IGNORED_PACKAGES):
            continue
        visited.add(name)
        if path := _source_file(name):
            source = path.read_bytes()
            key = digest(source)
            if key not in saved:
                saved[key] = _summarise(source)
            digests[name] = saved[key].digest
            waiting += saved[key].imports
    if len(saved) > count:
        _save_summaries(dict(saved))
    return digests


def _source_file(module: str) -> Path | None:
    *parents, name = module.split(".")
    if name != name.lower():  # a class; some file systems would take Gmm for gmm.py
        return None
    folder = PACKAGE.parent.joinpath(*parents)
    return next(filter(Path.is_file, [folder / f"{name}.py", folder / name / "__init__.py"]), None)


def _summarise(source: bytes) -> Summary:
    tree = ast.parse(source)
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports.add(node.module)
            imports.update(f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    own = sorted(name for name in imports if name.startswith("emofactor."))
    return Summary(digest(ast.dump(tree).encode()), own)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _summaries_file() -> Path:
    """Parsing would add a tenth of a second to each command. Each version of Python has its own syntax trees."""
    return user_cache() / f"code-{sys.implementation.cache_tag}.json"


@cache
def _saved_summaries() -> dict[str, Summary]:
    """By the digest of the source text."""
    try:
        saved = json.loads(_summaries_file().read_bytes())
        return {key: Summary(*fields) for key, fields in saved.items()} if len(saved) < MAX_SAVED else {}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _save_summaries(summaries: dict[str, Summary]) -> None:
    path = _summaries_file()
    with suppress(OSError):  # the cache may be read-only
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(summaries, file)
        os.replace(file.name, path)
