"""Where each utterance's rows are: in which file, and at which offsets."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from emofactor.store import archive, hdf5, kaldi
from emofactor.store.checked_tables import checked_tables
from emofactor.store.digests import tree_digest
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state
from emofactor.util.text import natural, read_text

PARTS_SUFFIX = ".parts"  # a list of archives that are read as one
ROW_ARRAYS = ("frames", "vectors", "zero", "first", "scores")
INDEX_ARRAYS = ("utterances", "offsets", "seconds", "audio", "trained_on")
FRAMES_PER_SECOND = 100
NO_AUDIO = np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Part:
    """One file of rows."""

    path: Path
    header: archive.Header
    shapes: dict[str, tuple[int, ...]]  # of one row of each array
    trained_on: Array
    finite: bool  # it is as emofactor wrote it, so it holds no NaN or infinity
    checked: frozenset[str]  # the names of the arrays that are checked only as they are read


class Place(NamedTuple):
    key: str
    part: Part
    number: int  # among the utterances of that file
    start: int  # the utterance's rows there: many frames, or one vector
    end: int
    seconds: float
    audio: int  # the digest of its audio; 0 if that is not known


def parts(source: Path) -> list[Path]:
    """The files behind an argument: an archive, a folder of archives, or a list of them."""
    if source.is_dir():
        return sorted(source.glob("*.h5"), key=lambda path: natural(path.stem))
    if source.suffix == PARTS_SUFFIX:
        return _listed_parts(source, file_state(source))
    return [source]


@lru_cache(maxsize=64)
def _listed_parts(source: Path, state: str) -> list[Path]:
    return [source.parent / line.strip() for line in read_text(source).split("\n") if line.strip()]


def is_kaldi(path: Path) -> bool:
    return path.suffix.lower() in kaldi.SUFFIXES


def kaldi_arrays(path: Path) -> Tree:
    """A Kaldi table, as the arrays of an archive of features."""
    return _kaldi_arrays(path, file_state(path))


@lru_cache(maxsize=4)
def _kaldi_arrays(path: Path, state: str) -> Tree:
    entries = kaldi.read_table(path)
    keys = [key for key, _ in entries]
    arrays = [array for _, array in entries]
    if len({(array.ndim, array.shape[-1]) for array in arrays}) != 1:
        raise UserError(f"{path} is empty, or its entries differ in width")
    if not arrays[0].size:
        raise UserError(f"{path} has entries without values")
    if arrays[0].ndim == 1:
        return {"utterances": keys, "vectors": np.array(arrays)}
    return {"utterances": keys, "frames": np.concatenate(arrays), "offsets": np.cumsum([0, *map(len, arrays)])}


def content(path: Path, whole: bool = False) -> tuple[archive.Header, str]:
    """Any input's header, and a digest of what it holds now. A damaged archive is refused.

    Rows that are checked as they are read are left until then, unless the `whole` file is to be checked.
    """
    if is_kaldi(path):
        return archive.Header("features"), tree_digest(kaldi_arrays(path))
    if whole or not checked_tables(path):
        return archive.verify(path)
    header = archive.read_header(path)
    return header, header.checksum


def places_of(source: Path) -> dict[str, Place]:
    """By utterance id. A damaged file is refused, here or when its damaged rows are read."""
    return _places_of(source, tuple((path, file_state(path)) for path in parts(source)))


@lru_cache(maxsize=32)  # every fold asks for the same features
def _places_of(source: Path, files: tuple[tuple[Path, str], ...]) -> dict[str, Place]:
    places = [place for path, _ in files for place in _places_in(path)]
    by_key = {place.key: place for place in places}
    if len(by_key) < len(places):
        repeated, _ = Counter(place.key for place in places).most_common(1)[0]
        raise UserError(f"{source} lists '{repeated}' twice")
    return by_key


def _places_in(path: Path) -> list[Place]:
    header = archive.Header("features")  # what a Kaldi table, or an HDF5 file without our header, counts as
    finite = False
    checked: frozenset[str] = frozenset()
    with nullcontext(kaldi_arrays(path)) if is_kaldi(path) else hdf5.open_hdf5(path) as arrays:
        if isinstance(arrays, h5py.File):
            if "format" in arrays.attrs:
                header = archive.checked_header(path, arrays)
            if "checksum" in arrays.attrs:
                checked = frozenset(checked_tables(path))
                finite = content(path)[1] == header.checksum
            tables = {name: hdf5.member(arrays, name) for name in ROW_ARRAYS if name in arrays}
            index = {name: hdf5.values(hdf5.member(arrays, name)) for name in INDEX_ARRAYS if name in arrays}
        else:
            tables = {name: arrays[name] for name in ROW_ARRAYS if name in arrays}
            index = {name: arrays[name] for name in INDEX_ARRAYS if name in arrays}
        if "utterances" not in index or not tables:
            raise UserError(f"{path} has no arrays 'utterances' and 'vectors' or 'frames'; its kind is '{header.kind}'")
        keys = list(index["utterances"])
        offsets = np.asarray(index.get("offsets", range(len(keys) + 1)), int)
        if not _agree(keys, offsets, tables):
            raise UserError(f"{path}: 'utterances' must be text, and each must have its rows of numbers")
        shapes = {name: table.shape[1:] for name, table in tables.items()}
    part = Part(path, header, shapes, index.get("trained_on", NO_AUDIO), finite, checked)
    rows_per_second = FRAMES_PER_SECOND if "offsets" in index else 1
    seconds = index.get("seconds", np.diff(offsets) / rows_per_second)
    audio = index.get("audio", np.zeros(len(keys), int))
    if not np.shape(seconds) == np.shape(audio) == (len(keys),):
        raise UserError(f"{path}: 'seconds' and 'audio' must have one value for each utterance")
    columns = zip(keys, offsets[:-1].tolist(), offsets[1:].tolist(), seconds.tolist(), audio.tolist(), strict=True)
    return [Place(key, part, number, *rest) for number, (key, *rest) in enumerate(columns)]


def _agree(keys: list[Any], offsets: Array, tables: dict[str, Any]) -> bool:
    """Whether each utterance has an id, and at least one row of numbers in each table."""
    if not all(isinstance(key, str) for key in keys):
        return False
    if len(offsets) != len(keys) + 1 or (np.diff(offsets) <= 0).any():
        return False
    return all(table.ndim >= 2 and table.dtype.kind in "fiu" and len(table) == offsets[-1] for table in tables.values())
