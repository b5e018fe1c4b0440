"""HDF5 archives: a header in the root's attributes, and nested plain arrays.

An archive's checksum shows that its content has changed. Its seal shows how. The seal is a few spare bytes after the
end of the HDF5 data, and the HDF5 library cuts them off whenever it writes to the file. So a changed archive that
still has its seal was damaged, and one that has lost it was edited by a user's program.
"""

import json
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emofactor import __version__
from emofactor.store.atomic import replacing
from emofactor.store.digests import ArrayHasher, array_digest, tree_digest
from emofactor.store.hdf5 import DeferredErrorFile, load, member, open_hdf5, values
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state, fingerprint

__all__ = [
    "Header",
    "member",
    "open_hdf5",
    "opened",
    "read",
    "read_header",
    "tree_digest",
    "values",
    "verify",
    "write",
]

FORMAT = "emofactor"
FORMAT_VERSION = 2
UNEDITABLE = ("model", "profile")  # these kinds are refused after any change; users may edit the others
CHUNK_BYTES = 1 << 20
DIGEST = "digest"  # an attribute of each array that was written in blocks
SEAL_BYTES = 13  # odd, so that no added array makes up for the lost seal
_HASHING = threading.Lock()  # a thread waits for a checksum that another is already computing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    kind: str
    fingerprint: str = ""  # of the code, the settings and the inputs that made it
    settings: dict[str, Any] = field(default_factory=dict)
    description: str = ""
    checksum: str = field(default="", compare=False)  # of its settings and arrays when it was written


def write(
    path: Path,
    header: Header,
    tree: Tree,
    blocks: Iterable[Tree] = (),
    durable: bool = True,
    private: bool = False,
) -> str:
    """Returns the checksum. The arrays of `blocks` are joined end to end on disk, so they need not fit in memory."""
    settings = json.dumps(header.settings)
    with replacing(path, durable, private) as target, DeferredErrorFile(target.fileno(), "r+", closefd=False) as sink:
        with h5py.File(sink, "w", rdcc_nbytes=0) as file:
            file.attrs.update(
                format=FORMAT,
                format_version=FORMAT_VERSION,
                written_by=__version__,
                kind=header.kind,
                fingerprint=header.fingerprint,
                settings=settings,
                description=header.description,
                sealed_size=0,
            )
            digests = _write_tree(file, tree, header)
            digests |= _write_blocks(file, blocks, header, sink)
            checksum = fingerprint(json.loads(settings), fingerprint(digests))
            file.attrs["checksum"] = checksum
            sealed_size = file.id.get_filesize() + SEAL_BYTES
            file.attrs.modify("sealed_size", sealed_size)  # in place, so the file does not grow
        sink.check()
        os.truncate(sink.fileno(), sealed_size)  # lengthens the file
    return checksum


def _write_tree(group: h5py.Group, tree: Tree, header: Header) -> dict[str, str]:
    """Returns the digest of each member."""
    digests = {}
    for name, value in sorted(tree.items()):
        if isinstance(value, dict):
            digests[name] = fingerprint(_write_tree(group.create_group(name), value, header))
            continue
        array = np.asarray(value)
        if array.dtype.kind in "UO":
            group.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
        else:
            _require_finite(array, name, header)
            group.create_dataset(name, data=array)
        digests[name] = array_digest(array)
    return digests


def _write_blocks(file: h5py.File, blocks: Iterable[Tree], header: Header, sink: DeferredErrorFile) -> dict[str, str]:
    """Returns the digest of each array."""
    arrays: dict[str, _GrowingArray] = {}
    for block in blocks:
        for name, rows in block.items():
            _require_finite(rows, name, header)
            if name not in arrays:
                arrays[name] = _GrowingArray(file, name, rows)
            arrays[name].append(rows)
        sink.check()
    return {name: array.finish() for name, array in arrays.items()}


def _require_finite(array: Array, name: str, header: Header) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{header.description or header.kind}: '{name}' is not finite; the data are too degenerate")


class _GrowingArray:
    """An array that is written a few rows at a time, and hashed on the way."""

    def __init__(self, file: h5py.File, name: str, first_rows: Array) -> None:
        row_shape = first_rows.shape[1:]
        chunk_rows = max(1, min(len(first_rows), CHUNK_BYTES // first_rows[0].nbytes))
        self._dataset = file.create_dataset(
            name,
            shape=(0, *row_shape),
            dtype=first_rows.dtype,
            maxshape=(None, *row_shape),
            chunks=(chunk_rows, *row_shape),
            fill_time="never",
        )
        self._hasher = ArrayHasher()
        self._length = 0

    def append(self, rows: Array) -> None:
        self._length += len(rows)
        self._dataset.resize(self._length, axis=0)
        self._dataset[-len(rows) :] = rows
        self._hasher.update(rows)

    def finish(self) -> str:
        """Returns its digest, which is also stored beside it."""
        digest = self._hasher.digest(self._dataset)
        self._dataset.attrs[DIGEST] = digest
        return digest


def read(path: Path, *kinds: str) -> tuple[Header, Tree]:
    """A whole archive of one of these kinds, unless it is damaged."""
    with open_hdf5(path) as file:
        header = checked_header(path, file, *kinds)
        tree = load(file)
        _refuse_damage(path, file, header, fingerprint(header.settings, tree_digest(tree)))
    return header, tree


@contextmanager
def opened(path: Path, *kinds: str) -> Iterator[h5py.File]:
    """An archive of one of these kinds, unless it is damaged."""
    with open_hdf5(path) as file:
        checked_header(path, file, *kinds)
        verify(path)
        yield file


def read_header(path: Path, *kinds: str) -> Header:
    """The arrays are checked only if this is a model or a profile."""
    header = _read_header(path, file_state(path))
    check_kind(path, header.kind, kinds)
    return header


@lru_cache(maxsize=4096)  # a job's facts are gathered for its fingerprint, and again for its run
def _read_header(path: Path, state: str) -> Header:
    with open_hdf5(path) as file:
        header = checked_header(path, file)
    if header.kind in UNEDITABLE:
        verify(path)
    return header


def header_of(file: h5py.File) -> Header:
    """A user's own program need give only the kind."""
    attributes = file.attrs
    return Header(
        kind=attributes.get("kind", ""),
        fingerprint=attributes.get("fingerprint", ""),
        settings=json.loads(attributes.get("settings") or "{}"),
        description=attributes.get("description", ""),
        checksum=attributes.get("checksum", ""),
    )


def checked_header(path: Path, file: h5py.File, *kinds: str) -> Header:
    """Refuses files of other programs, of later releases, and of other kinds."""
    if str(file.attrs.get("format")) != FORMAT:
        raise UserError(f"{path} is an HDF5 file, but not an emofactor archive")
    version = file.attrs["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} has format version {version}, newer than this release's {FORMAT_VERSION}; upgrade emofactor"
        )
    header = header_of(file)
    check_kind(path, header.kind, kinds)
    return header


def check_kind(path: Path, kind: str, kinds: tuple[str, ...]) -> None:
    if kinds and kind not in kinds:
        raise UserError(f"{path} is an archive of kind '{kind}', where {' or '.join(map(repr, kinds))} is needed")


def verify(path: Path) -> tuple[Header, str]:
    """Refuses a damaged file. Returns its header, and the checksum of what it holds now."""
    with _HASHING:
        return _verify(path, file_state(path))


@lru_cache(maxsize=4096)  # a file is hashed once, however many jobs read parts of it
def _verify(path: Path, state: str) -> tuple[Header, str]:
    with open_hdf5(path) as file:
        header = header_of(file)
        checksum = fingerprint(header.settings, tree_digest(file))
        _refuse_damage(path, file, header, checksum)
    return header, checksum


def _refuse_damage(path: Path, file: h5py.File, header: Header, checksum: str) -> None:
    """`checksum` is of what the file holds now."""
    if checksum == header.checksum:
        return
    if header.kind in UNEDITABLE and file.attrs["format_version"] > 1:
        raise UserError(f"{path} is damaged, or was edited: its checksum does not match its content")
    if "checksum" not in file.attrs:  # a user's own archive, or one of format 1
        return
    if "sealed_size" not in file.attrs:  # release 0.2.0 set no seal
        raise UserError(
            f"{path} is damaged: its checksum does not match its content. Restore it or make it again."
            " If you edited it yourself, delete its attribute 'checksum'"
        )
    if is_sealed(path, file):
        raise damaged(path)
    _warn_of_edit(path, file_state(path))


@lru_cache(maxsize=4096)  # once, however often the file is read
def _warn_of_edit(path: Path, state: str) -> None:
    log.warning("%s was edited by another program, so it cannot be checked for damage", path)


def is_sealed(path: Path, file: h5py.File) -> bool:
    """Whether no other program has opened it for writing."""
    return bool(file.attrs.get("sealed_size") == path.stat().st_size)


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged: its checksum does not match its content. Restore it or make it again")
