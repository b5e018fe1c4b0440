"""Short hashes of settings, inputs and files."""

import hashlib
import json
import os
import re
from functools import cache
from operator import attrgetter
from pathlib import Path

from emofactor.util.resources import PACKAGE

LENGTH = 20
UNFOLLOWED = (
    "emofactor",
    "emofactor.system.settings",
)  # they import everything, and a job is keyed by its settings' values


def fingerprint(*parts: object) -> str:
    """Of plain data, and of objects that have a `fingerprint` of their own."""
    return digest(json.dumps(parts, sort_keys=True, default=attrgetter("fingerprint")).encode())


def digest(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def file_state(path: str | os.PathLike[str]) -> str:
    """Changes whenever the file does: unlike the modification time, the change time cannot be set back."""
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


@cache
def code_version(module: str) -> str:
    """A digest of a module's source, and of the sources in this package that it imports."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        stem = PACKAGE.parent.joinpath(*(name := waiting.pop()).split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name not in (*sources, *UNFOLLOWED) and path.is_file():
            sources[name] = path.read_text(encoding="utf-8")
            for parent, names in re.findall(r"from (emofactor\S*) import (\([^)]*|.*)", sources[name]):
                waiting += [parent, *(f"{parent}.{child}" for child in re.findall(r"\b[a-z]\w*", names))]
    return fingerprint(sources)
