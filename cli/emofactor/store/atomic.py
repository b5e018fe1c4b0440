"""A file appears whole under its name, or not at all."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from emofactor.util.errors import UserError

PARTIAL_SUFFIX = ".emofactor-partial"


def partial_name(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


@contextmanager
def replacing(path: Path, durable: bool = True, private: bool = False) -> Iterator[BinaryIO]:
    """A `durable` file is flushed to the disk, to survive a power cut. Only its owner can read a `private` one."""
    mode = 0o600 if private else 0o666
    partial = partial_name(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "; free some space and run again, finished work is kept" if disk_full else ""
        raise UserError(f"cannot write {path}: {error.strerror}{remedy}") from error


def write_bytes(path: Path, content: bytes | memoryview, durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.write(content)


def refuse_existing(*paths: Path | None) -> None:
    """For outputs that the user names: they are never written over."""
    for path in paths:
        if path and os.path.lexists(path):
            raise UserError(f"{path} exists; choose another name, or remove it first")
