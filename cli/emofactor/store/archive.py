"""HDF5 archives: a header in the root's attributes, and nested plain arrays."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from xxhash import xxh3_128

from emofactor import __version__
from emofactor.store.atomic import replacing
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state, fingerprint

FORMAT = "emofactor"
FORMAT_VERSION = 2
SEALED = ("model", "profile")  # these are refused if their checksum is wrong; other kinds may be edited
MAX_ARRAY_BYTES, CHUNK_BYTES, HASHED_BYTES = 1 << 33, 1 << 20, 1 << 22
READ_ERRORS = (OSError, KeyError, RuntimeError, json.JSONDecodeError, UnicodeError)


@dataclass(frozen=True)
class Header:
    kind: str
    fingerprint: str = ""  # of the code, the settings and the inputs that made it
    settings: dict[str, Any] = field(default_factory=dict)
    description: str = ""
    checksum: str = field(default="", compare=False)  # of its settings and arrays when it was written


class _Patient(io.FileIO):
    """Keeps a failed write from the HDF5 library, which may crash on a full disk. `check` raises it later."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def check(self) -> None:
        if self.error:
            raise self.error


def write(path: Path, header: Header, tree: Tree, blocks: Iterable[Tree] = (), durable: bool = True) -> str:
    """Returns the checksum. The arrays of `blocks` are joined end to end on disk, so they need not fit in memory."""
    with replacing(path, durable) as target, _Patient(target.fileno(), "r+", closefd=False) as sink:
        with h5py.File(sink, "w", rdcc_nbytes=0) as file:
            file.attrs.update(
                format=FORMAT,
                format_version=FORMAT_VERSION,
                written_by=__version__,
                kind=header.kind,
                fingerprint=header.fingerprint,
                settings=json.dumps(header.settings),
                description=header.description,
            )
            digests = _store(file, tree, header)
            growing: dict[str, _Growing] = {}
            for block in blocks:
                for name, array in block.items():
                    if name not in growing:
                        growing[name] = _Growing(file, name, array)
                    growing[name].append(_finite(array, name, header))
                sink.check()
            digests |= {name: _described(array.dataset, array.hasher) for name, array in growing.items()}
            file.attrs["checksum"] = written = fingerprint(json.loads(file.attrs["settings"]), fingerprint(digests))
        sink.check()
    return written


def _finite(array: Array, name: str, header: Header) -> Array:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{header.description or header.kind}: '{name}' is not finite; the data are too degenerate")
    return array


def _store(group: h5py.Group, tree: Tree, header: Header) -> dict[str, str]:
    """Returns the digest of each member."""
    digests = {}
    for name, value in sorted(tree.items()):
        if isinstance(value, dict):
            digests[name] = fingerprint(_store(group.create_group(name), value, header))
            continue
        if (array := np.asarray(value)).dtype.kind in "UO":
            group.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
        else:
            group.create_dataset(name, data=_finite(array, name, header))
        digests[name] = _array_digest(array)
    return digests


class _Growing:
    """An array that is written a few rows at a time, and hashed on the way."""

    def __init__(self, file: h5py.File, name: str, first: Array) -> None:
        row = first.shape[1:]
        layout = {"maxshape": (None, *row), "chunks": (max(1, min(len(first), CHUNK_BYTES // first[0].nbytes)), *row)}
        self.dataset = file.create_dataset(name, (0, *row), first.dtype, fill_time="never", **layout)
        self.hasher, self.length = xxh3_128(), 0

    def append(self, rows: Array) -> None:
        self.length += len(rows)
        self.dataset.resize(self.length, axis=0)
        self.dataset[-len(rows) :] = rows
        self.hasher.update(_bytes(rows))


def checksum(file: h5py.File) -> str:
    """Of the content. Compressing or rechunking an archive does not change it."""
    return fingerprint(header_of(file).settings, tree_digest(file))


def tree_digest(tree: Tree | h5py.Group) -> str:
    nodes = {name: member(tree, name) if isinstance(tree, h5py.Group) else tree[name] for name in tree}
    return fingerprint(
        {k: (tree_digest if isinstance(v, dict | h5py.Group) else _array_digest)(v) for k, v in nodes.items()}
    )


def _array_digest(node: Any) -> str:
    array = node if isinstance(node, h5py.Dataset) else np.asarray(node)
    if array.dtype.kind in "OSU":
        return fingerprint(np.asarray(values(array) if isinstance(array, h5py.Dataset) else array).tolist())
    hasher, step = xxh3_128(), max(1, len(array) * HASHED_BYTES // max(array.nbytes, 1)) if array.ndim else 0
    for part in [np.s_[row : row + step] for row in range(0, len(array), step)] if step else [()]:
        hasher.update(_bytes(array[part]))
    return _described(array, hasher)


def _described(array: Any, hasher: Any) -> str:
    return f"{array.dtype.str} {array.shape} {hasher.hexdigest()}"


def _bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array).ravel().view(np.uint8).data


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Any HDF5 file, unlocked: an archive is replaced whole, never changed in place."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        with h5py.File(path, "r", locking=False, rdcc_nbytes=0) as file:
            yield file
    except READ_ERRORS as error:
        raise UserError(f"{path} is cut short, damaged or not an HDF5 archive ({error})") from error


@contextmanager
def opened(path: Path, *kinds: str) -> Iterator[h5py.File]:
    with open_hdf5(path) as file:
        checked(path, file, *kinds)
        yield file


def checked(path: Path, file: h5py.File, *kinds: str) -> Header:
    attributes = file.attrs
    if str(attributes.get("format")) != FORMAT:
        raise UserError(f"{path} is an HDF5 file, but not an emofactor archive")
    if (version := attributes["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} has format version {version}, newer than this release's {FORMAT_VERSION}; upgrade emofactor"
        )
    check_kind(path, (header := header_of(file)).kind, kinds)
    if header.kind in SEALED and version > 1 and header.checksum != checksum(file):
        raise UserError(f"{path} is damaged, or was edited: its checksum does not match its content")
    return header


def check_kind(path: Path, kind: str, kinds: tuple[str, ...]) -> None:
    if kinds and kind not in kinds:
        raise UserError(f"{path} is an archive of kind '{kind}', where {' or '.join(map(repr, kinds))} is needed")


def header_of(file: h5py.File) -> Header:
    """A user's own program need give only the kind."""
    kind, made_from, settings, description, written = (
        file.attrs.get(name, "") for name in ("kind", "fingerprint", "settings", "description", "checksum")
    )
    return Header(kind, made_from, json.loads(settings or "{}"), description, written)


def read_header(path: Path, *kinds: str) -> Header:
    check_kind(path, (header := _header(path, file_state(path))).kind, kinds)
    return header


@lru_cache(maxsize=4096)  # a job's facts are gathered for its fingerprint, and again for its run
def _header(path: Path, state: str) -> Header:
    with open_hdf5(path) as file:
        return checked(path, file)


def read(path: Path, *kinds: str) -> tuple[Header, Tree]:
    with open_hdf5(path) as file:
        return checked(path, file, *kinds), load(file)


def load(group: h5py.Group) -> Tree:
    return {name: load(node) if isinstance(node := member(group, name), h5py.Group) else values(node) for name in group}


def member(group: h5py.Group, name: str) -> h5py.Group | h5py.Dataset:
    """A group or an array that lies in this file; links could read any other."""
    if (links := group.id.links).exists(name.encode()) and links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
        raise OSError(f"'{name}' is a link")
    node = group[name]
    if isinstance(node, h5py.Dataset) and (node.external or node.is_virtual):
        raise OSError(f"'{name}' is stored in another file")
    return node


def values(dataset: h5py.Dataset) -> Any:
    if dataset.nbytes > MAX_ARRAY_BYTES:
        raise OSError(f"'{dataset.name}' is larger than {MAX_ARRAY_BYTES >> 30} GiB")
    return dataset.asstr("utf-8")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
