"""Reading and writing any HDF5 file safely."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import h5py

from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError

MAX_ARRAY_BYTES = 1 << 33
READ_ERRORS = (OSError, KeyError, RuntimeError, json.JSONDecodeError, UnicodeError)


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """No lock is taken: emofactor replaces a file whole, and never changes one in place."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    with named_errors(path), h5py.File(_open_id(path)) as file:
        yield file


def read_rows(path: Path, name: str, runs: Iterable[slice], target: Array) -> None:
    """Fill `target` with these runs of an array's rows, end to end.

    A recipe reads a few rows of a small file thousands of times. h5py's low-level calls are quicker at that.
    """
    row_shape = target.shape[1:]
    row_start = (0,) * len(row_shape)
    with named_errors(path), closing(_open_id(path)) as file:
        array = h5py.h5d.open(file, name.encode())
        stored = array.get_space()
        done = 0
        for run in runs:
            rows = target[done : done + run.stop - run.start]
            stored.select_hyperslab((run.start, *row_start), rows.shape)
            array.read(h5py.h5s.create_simple(rows.shape), stored, rows)
            done += len(rows)


def _open_id(path: Path) -> h5py.h5f.FileID:
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_file_locking(False, ignore_when_disabled=False)
    access.set_cache(0, 0, 0, 0.0)  # without a cache of chunks, rows are read straight into their target
    return h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access)


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        raise UserError(f"{path} is cut short, damaged or not an HDF5 archive ({error})") from error


def member(group: h5py.Group, name: str) -> h5py.Group | h5py.Dataset:
    """A group or an array that lies in this file. Links are refused, as they could read any other file."""
    links = group.id.links
    if links.exists(name.encode()) and links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
        raise OSError(f"'{name}' is a link")
    node = group[name]
    if isinstance(node, h5py.Dataset) and (node.external or node.is_virtual):
        raise OSError(f"'{name}' is stored in another file")
    return node


def values(dataset: h5py.Dataset) -> Any:
    """A whole array of numbers or text."""
    if dataset.nbytes > MAX_ARRAY_BYTES:
        raise OSError(f"'{dataset.name}' is larger than {MAX_ARRAY_BYTES >> 30} GiB")
    if h5py.check_string_dtype(dataset.dtype):
        return dataset.asstr("utf-8")[()]
    return dataset[()]


def load(group: h5py.Group) -> Tree:
    """All arrays of a group and of the groups in it."""
    tree = {}
    for name in group:
        node = member(group, name)
        tree[name] = load(node) if isinstance(node, h5py.Group) else values(node)
    return tree


class DeferredErrorFile(io.FileIO):
    """Hides a failed write from the HDF5 library, which may crash on a full disk. `check` raises it later."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        unwritten = memoryview(data).cast("B")
        try:
            while unwritten:
                count = super().write(unwritten)
                unwritten = unwritten[count:]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)

    def check(self) -> None:
        if self.error:
            raise self.error
