"""HDF5 archives: a header in the root's attributes, and nested plain arrays."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emofactor import __version__
from emofactor.arrays import Tree
from emofactor.errors import UserError
from emofactor.store.atomic import write_bytes

FORMAT = "emofactor"
FORMAT_VERSION = 1
MAX_ARRAY_BYTES = 1 << 33
READ_ERRORS = (OSError, KeyError, RuntimeError, json.JSONDecodeError, UnicodeError)


@dataclass(frozen=True)
class Header:
    kind: str
    fingerprint: str  # of the settings and the inputs
    settings: dict[str, Any] = field(default_factory=dict)
    description: str = ""


def serialise(header: Header, tree: Tree) -> memoryview:
    """Built in memory, so that a full disk meets a plain write and never the HDF5 library."""
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            written_by=__version__,
            kind=header.kind,
            fingerprint=header.fingerprint,
            settings=json.dumps(header.settings),
            description=header.description,
        )
        _store(file, tree, header)
    return image.getbuffer()


def write(path: Path, header: Header, tree: Tree, durable: bool = True) -> None:
    write_bytes(path, serialise(header, tree), durable)


def _store(group: h5py.Group, tree: Tree, header: Header) -> None:
    for name, value in sorted(tree.items()):  # the same arrays then give the same bytes
        if isinstance(value, dict):
            _store(group.create_group(name), value, header)
            continue
        array = np.asarray(value)
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise UserError(f"{header.description or header.kind}: '{name}' is not finite; the data are too degenerate")
        if array.dtype.kind in "UO":
            group.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
        else:
            group.create_dataset(name, data=array)


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Any HDF5 file, unlocked: archives never change once they have their name."""
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except READ_ERRORS as error:
        raise UserError(f"{path} is cut short, damaged or not an HDF5 archive ({error})") from error


@contextmanager
def opened(path: Path, kind: str | None = None) -> Iterator[h5py.File]:
    with open_hdf5(path) as file:
        attributes = file.attrs
        if str(attributes.get("format")) != FORMAT:
            raise UserError(f"{path} is an HDF5 file, but not an emofactor archive")
        if (version := attributes["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise UserError(
                f"{path} has format version {version}, newer than this release's {FORMAT_VERSION}; upgrade emofactor"
            )
        if kind and attributes["kind"] != kind:
            raise UserError(f"{path} is an archive of kind '{attributes['kind']}', where '{kind}' is needed")
        yield file


def header_of(file: h5py.File) -> Header:
    attributes = file.attrs
    return Header(
        attributes["kind"], attributes["fingerprint"], json.loads(attributes["settings"]), attributes["description"]
    )


def read_header(path: Path, kind: str | None = None) -> Header:
    with opened(path, kind) as file:
        return header_of(file)


def read(path: Path, kind: str | None = None) -> tuple[Header, Tree]:
    with opened(path, kind) as file:
        return header_of(file), load(file)


def load(group: h5py.Group) -> Tree:
    return {name: load(node) if isinstance(node := member(group, name), h5py.Group) else values(node) for name in group}


def member(group: h5py.Group, name: str) -> h5py.Group | h5py.Dataset:
    """A group or an array that lies in this file; links could read any other."""
    if name in group and not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise OSError(f"'{name}' is a link")
    node = group[name]
    if isinstance(node, h5py.Dataset) and (node.external or node.is_virtual):
        raise OSError(f"'{name}' is stored in another file")
    return node


def values(dataset: h5py.Dataset) -> Any:
    if dataset.nbytes > MAX_ARRAY_BYTES:
        raise OSError(f"'{dataset.name}' is larger than {MAX_ARRAY_BYTES >> 30} GiB")
    return dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]
