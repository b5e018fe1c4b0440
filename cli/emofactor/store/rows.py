"""Archives that hold something for each utterance, read by utterance id."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from emofactor.store import archive, hdf5
from emofactor.store.checked_tables import checked_tables
from emofactor.store.row_index import (
    FRAMES_PER_SECOND,
    NO_AUDIO,
    PARTS_SUFFIX,
    Part,
    Place,
    content,
    is_kaldi,
    kaldi_arrays,
    parts,
    places_of,
)
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError, raise_all
from emofactor.util.workers import in_parts

__all__ = ["FRAMES_PER_SECOND", "NO_AUDIO", "PARTS_SUFFIX", "Rows", "content", "parts"]

BLOCK_SECONDS = 120
LONG_BLOCK_SECONDS = 360
LONG_BLOCK_VALUES = 1 << 21
BATCH_ROWS = 256
BATCH_VALUES = 1 << 25
MAX_NAMED = 10  # missing utterances in one message


class Rows:
    def __init__(self, source: Path, places: Sequence[Place]) -> None:
        self.source = source
        self.places = places

    @classmethod
    def of(cls, source: Path, keys: Iterable[str] | None, *kinds: str) -> "Rows":
        """The rows of these utterances, in this order; or all."""
        found = places_of(source)
        if not found:
            raise UserError(f"{source} holds no utterances")
        keys = list(found if keys is None else keys)
        missing = [key for key in keys if key not in found]
        if missing:
            raise_all(f"{source} lacks {len(missing)} of the {len(keys)} utterances, such as", missing[:MAX_NAMED])
        rows = cls(source, [found[key] for key in keys])
        for part in rows.archives:
            archive.check_kind(part.path, part.header.kind, kinds)
            if part.shapes != rows.shapes or part.header.settings != rows.settings:
                raise UserError(f"{part.path} and {rows.archives[0].path} were not made in the same way")
        return rows

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def archives(self) -> list[Part]:
        return list(dict.fromkeys(place.part for place in self.places))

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
        """The arrays that describe these utterances in an archive made from them."""
        return {
            "utterances": self.keys,
            "seconds": [place.seconds for place in self.places],
            "audio": np.array([place.audio for place in self.places], np.uint64),
        }

    def trained_on(self) -> list[Array]:
        """The digests of the audio that these rows' models learnt from."""
        return [part.trained_on for part in self.archives]

    def take(self, rows: Iterable[int]) -> "Rows":
        return Rows(self.source, [self.places[row] for row in rows])

    def block_ranges(self, seconds: float = 0, rows: float = math.inf) -> list[range]:
        """Consecutive rows that are read together. The blocks do not depend on --nj, so neither do sums."""
        blocks = []
        start = 0
        held = 0.0
        for end, place in enumerate(self.places, 1):
            held += place.seconds
            if held >= (seconds or BLOCK_SECONDS) or end - start >= rows or end == len(self):
                blocks.append(range(start, end))
                start = end
                held = 0.0
        return blocks

    def blocks(self) -> list["Rows"]:
        return [self.take(block) for block in self.block_ranges()]

    def long_blocks(self, row_values: int) -> list["Rows"]:
        """For work that makes `row_values` values of each row. Fewer reads mean less waiting for HDF5's lock."""
        return [self.take(block) for block in self.block_ranges(LONG_BLOCK_SECONDS, LONG_BLOCK_VALUES / row_values)]

    def batches(self) -> list["Rows"]:
        """Equal parts with enough rows for efficient matrix products."""
        row_values = math.prod(self.shapes.get("first", ()))
        size = max(1, min(BATCH_ROWS, BATCH_VALUES // row_values))
        count = math.ceil(len(self) / size)
        if count > 1 and count % 2:
            count += 1  # two workers then finish together
        return [self.take(rows) for rows in in_parts(range(len(self)), count)]

    def frames(self) -> list[Array]:
        """Each utterance's frames."""
        lengths = [place.end - place.start for place in self.places]
        return np.split(self.table("frames"), np.cumsum(lengths[:-1]))

    def table(self, name: str) -> Array:
        """These rows of one array, end to end, as float32."""
        if name not in self.shapes:
            raise UserError(f"{self.source} holds no {name}, only {' and '.join(self.shapes)}")
        length = sum(place.end - place.start for place in self.places)
        table = np.empty((length, *self.shapes[name]), np.float32)
        done = 0
        for part, group in groupby(self.places, key=lambda place: place.part):
            places = list(group)
            target = table[done : done + sum(place.end - place.start for place in places)]
            _read(part, name, places, target)
            done += len(target)
        if not all(part.finite for part in self.archives) and not np.isfinite(table).all():
            raise UserError(f"{self.source} holds NaN or infinity")
        return table


def _read(part: Part, name: str, places: list[Place], target: Array) -> None:
    if is_kaldi(part.path):
        target[:] = np.concatenate([kaldi_arrays(part.path)[name][run] for run in _runs(places)])
    elif name in part.checked and (table := checked_tables(part.path).get(name)):
        table.read(_runs(places), target)
        table.check(target, [place.end - place.start for place in places], [place.number for place in places])
    else:
        hdf5.read_rows(part.path, name, _runs(places), target)


def _runs(places: Iterable[Place]) -> Iterator[slice]:
    """Neighbouring rows are read in one call."""
    first, *rest = places
    start = first.start
    end = first.end
    for place in rest:
        if place.start != end:
            yield slice(start, end)
            start = place.start
        end = place.end
    yield slice(start, end)
