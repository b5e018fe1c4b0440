"""Short hashes of settings, inputs and files."""

import hashlib
import json
import os
from operator import attrgetter
from pathlib import Path

LENGTH = 20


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
