"""Archives that hold something for each utterance, read by utterance id."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from emofactor.store import archive, kaldi
from emofactor.store.kept import kept
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import file_state
from emofactor.util.text import natural, read_text
from emofactor.util.workers import in_parts

PARTS_SUFFIX = ".parts"  # a list of archives that are read as one
ARRAYS = ("frames", "vectors", "zero", "first", "scores")
BLOCK_SECONDS, BATCH_ROWS, FRAMES_PER_SECOND = 120, 256, 100
BATCH_VALUES = 1 << 25
LONG_BLOCK_SECONDS, LONG_BLOCK_VALUES = 360, 1 << 21
MAX_NAMED = 10
NO_AUDIO = np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Archive:
    path: Path
    header: archive.Header
    shapes: dict[str, tuple[int, ...]]  # of one row of each array
    trained_on: Array
    state: str  # of its file
    length: int  # of its arrays

    @contextmanager
    def array(self, name: str) -> Iterator[Any]:
        def whole() -> Array:
            with _arrays(self.path) as arrays:
                return np.asarray(arrays[name][()], np.float32)

        size = 4 * self.length * math.prod(self.shapes[name])
        if (array := kept((self.path, self.state, name), size, whole)) is not None:
            yield array
            return
        with _arrays(self.path) as arrays:
            yield arrays[name]


class Place(NamedTuple):
    key: str
    archive: Archive
    start: int  # its rows there: many frames, or one vector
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


class Rows:
    def __init__(self, source: Path, places: Sequence[Place]) -> None:
        self.source, self.places = source, places

    @classmethod
    def of(cls, source: Path, keys: Iterable[str] | None, *kinds: str) -> "Rows":
        """The rows of these utterances, in this order; or all."""
        found = _places(source, tuple((path, file_state(path)) for path in parts(source)))
        if not found:
            raise UserError(f"{source} holds no utterances")
        keys = list(found if keys is None else keys)
        if missing := [key for key in keys if key not in found]:
            raise_all(f"{source} lacks {len(missing)} of the {len(keys)} utterances, such as", missing[:MAX_NAMED])
        rows = cls(source, [found[key] for key in keys])
        for part in rows.archives:
            archive.check_kind(part.path, part.header.kind, kinds)
            if (part.shapes, part.header.settings) != (rows.shapes, rows.settings):
                raise UserError(f"{part.path} and {rows.archives[0].path} were not made in the same way")
        return rows

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def archives(self) -> list[Archive]:
        return list(dict.fromkeys(place.archive for place in self.places))

    @property
    def settings(self) -> dict[str, Any]:
        return self.archives[0].header.settings

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return self.archives[0].shapes

    @property
    def keys(self) -> list[str]:
        return [place.key for place in self.places]

    def index(self) -> Tree:
        """What an archive made from these rows says of them."""
        keys, _, _, _, seconds, audio = zip(*self.places, strict=True)
        return {"utterances": keys, "seconds": seconds, "audio": np.array(audio, np.uint64)}

    def trained_on(self) -> list[Array]:
        """The digests of the audio that these rows' models learnt from."""
        return [part.trained_on for part in self.archives]

    def take(self, rows: Iterable[int]) -> "Rows":
        return Rows(self.source, [self.places[row] for row in rows])

    def block_ranges(self, seconds: float = 0, rows: float = math.inf) -> list[range]:
        """Consecutive rows that are read together. Like the order of sums, they depend on these rows alone."""
        blocks, start, held = [], 0, 0.0
        for end, place in enumerate(self.places, 1):
            held += place.seconds
            if held >= (seconds or BLOCK_SECONDS) or end - start >= rows or end == len(self):
                blocks.append(range(start, end))
                start, held = end, 0.0
        return blocks

    def blocks(self) -> list["Rows"]:
        return [self.take(block) for block in self.block_ranges()]

    def long_blocks(self, row_values: int) -> list["Rows"]:
        """For work that makes so many values of each row. With fewer reads, threads seldom wait for HDF5's lock."""
        return [self.take(block) for block in self.block_ranges(LONG_BLOCK_SECONDS, LONG_BLOCK_VALUES / row_values)]

    def batches(self) -> list["Rows"]:
        """Equal parts with enough rows for efficient matrix products: one, or an even number."""
        size = max(1, min(BATCH_ROWS, BATCH_VALUES // math.prod(self.shapes.get("first", ()))))
        count = -(-len(self) // size)
        return [self.take(rows) for rows in in_parts(range(len(self)), count + count % 2 * (count > 1))]

    def frames(self) -> list[Array]:
        return np.split(self.table("frames"), np.cumsum([place.end - place.start for place in self.places[:-1]]))

    def table(self, name: str) -> Array:
        """These rows of one array, end to end, as float32."""
        if name not in self.shapes:
            raise UserError(f"{self.source} holds no {name}, only {' and '.join(self.shapes)}")
        table = np.empty((sum(place.end - place.start for place in self.places), *self.shapes[name]), np.float32)
        done = 0
        for part, places in groupby(self.places, key=lambda place: place.archive):
            with part.array(name) as array:
                for start, end in _runs(places):
                    if isinstance(array, h5py.Dataset):
                        array.read_direct(table[done : done + end - start], np.s_[start:end])
                    else:
                        table[done : done + end - start] = array[start:end]
                    done += end - start
        if not all(part.header.checksum for part in self.archives) and not np.isfinite(table).all():
            raise UserError(f"{self.source} holds NaN or infinity")
        return table


def _runs(places: Iterable[Place]) -> Iterator[tuple[int, int]]:
    """Neighbouring rows are read in one call."""
    first, *rest = places
    start, end = first.start, first.end
    for place in rest:
        if place.start != end:
            yield start, end
            start = place.start
        end = place.end
    yield start, end


def _arrays(path: Path) -> AbstractContextManager[Any]:
    if path.suffix.lower() in kaldi.SUFFIXES:
        return nullcontext(_kaldi_arrays(path, file_state(path)))
    return archive.open_hdf5(path)


@lru_cache(maxsize=4)
def _kaldi_arrays(path: Path, state: str) -> Tree:
    entries = kaldi.read_table(path)
    if len({(array.ndim, array.shape[-1]) for _, array in entries}) != 1:
        raise UserError(f"{path} is empty, or its entries differ in width")
    keys, arrays = zip(*entries, strict=True)
    if arrays[0].ndim == 1:
        return {"utterances": keys, "vectors": np.array(arrays)}
    return {"utterances": keys, "frames": np.concatenate(arrays), "offsets": np.cumsum([0, *map(len, arrays)])}


def content(path: Path) -> tuple[archive.Header, str]:
    """Any input's header, and a digest of what it holds now."""
    return _content(path, file_state(path))


@lru_cache(maxsize=8)
def _content(path: Path, state: str) -> tuple[archive.Header, str]:
    with _arrays(path) as arrays:
        if isinstance(arrays, dict):
            return archive.Header("features"), archive.tree_digest(arrays)
        return archive.header_of(arrays), archive.checksum(arrays)


@lru_cache(maxsize=32)  # every fold asks for the same features
def _places(source: Path, files: tuple[tuple[Path, str], ...]) -> dict[str, Place]:
    places = [place for path, state in files for place in _index(path, state)]
    found = {place.key: place for place in places}
    if len(found) < len(places):
        raise UserError(f"{source} lists '{Counter(place.key for place in places).most_common(1)[0][0]}' twice")
    return found


def _index(path: Path, state: str) -> list[Place]:
    """A Kaldi table, or an HDF5 file without our header, counts as features."""
    with _arrays(path) as arrays:
        stored = isinstance(arrays, h5py.File)
        header = archive.checked(path, arrays) if stored and "format" in arrays.attrs else archive.Header("features")
        shapes = {name: (archive.member(arrays, name) if stored else arrays[name]) for name in ARRAYS if name in arrays}
        if "utterances" not in arrays or not shapes:
            raise UserError(f"{path} has no arrays 'utterances' and 'vectors' or 'frames'; its kind is '{header.kind}'")
        names = [name for name in ("utterances", "offsets", "seconds", "audio", "trained_on") if name in arrays]
        index = {name: archive.values(archive.member(arrays, name)) if stored else arrays[name] for name in names}
        keys = list(index["utterances"])
        offsets = np.asarray(index.get("offsets", range(len(keys) + 1)), int)
        if (
            not all(isinstance(key, str) for key in keys)
            or len(offsets) != len(keys) + 1
            or (np.diff(offsets) <= 0).any()
            or any(a.ndim < 2 or a.dtype.kind not in "fiu" or len(a) != offsets[-1] for a in shapes.values())
        ):
            raise UserError(f"{path}: 'utterances' must be text, and each must have its rows of numbers")
        widths = {name: array.shape[1:] for name, array in shapes.items()}
    part = Archive(path, header, widths, index.get("trained_on", NO_AUDIO), state, int(offsets[-1]))
    seconds = index.get("seconds", np.diff(offsets) / (FRAMES_PER_SECOND if "offsets" in index else 1))
    columns = offsets[:-1], offsets[1:], seconds, index.get("audio", np.zeros(len(keys), int))
    return [Place(key, part, *rest) for key, *rest in zip(keys, *(c.tolist() for c in columns), strict=True)]
