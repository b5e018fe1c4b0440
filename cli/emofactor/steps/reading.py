"""Reading rows of the archives of earlier stages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import h5py
import numpy as np

from emofactor.arrays import Array, Tree
from emofactor.errors import UserError
from emofactor.models.stats import Stats
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.store import archive
from emofactor.store.extent import Extent
from emofactor.store.fingerprint import file_state


@contextmanager
def opened(stored: Stored) -> Iterator[h5py.File]:
    try:
        with archive.opened(stored.path, stored.kind) as file:
            if file.attrs["fingerprint"] != stored.fingerprint:
                raise UserError(f"{stored.path} was made from other inputs than its name says")
            yield file
    except UserError as error:
        raise UserError(f"{error}\nIt was left as it is. Move it away, and the next run makes it again.") from error


def _extents(stored: Stored, names: Sequence[str]) -> list[Extent]:
    return _find_extents(stored, tuple(names), file_state(stored.path))


@cache  # a shard is read by every fold and every iteration, and opening it costs more than its rows
def _find_extents(stored: Stored, names: tuple[str, ...], state: str) -> list[Extent]:
    with opened(stored) as file:
        return [Extent.of(stored.path, file[name]) for name in names]


def read_tree(*sources: Stored) -> Tree:
    """The arrays of these archives together; later ones replace earlier ones."""
    tree: Tree = {}
    for stored in sources:
        with opened(stored) as file:
            tree |= archive.load(file)
    return tree


def read_frames(rows: Rows) -> list[Array]:
    recordings = []
    for stored, wanted in rows.runs():
        index, data = _extents(stored, ["offsets", "frames"])
        offsets = index.rows(0, index.shape[0]).tolist()
        frames = data.rows(first := offsets[min(wanted)], offsets[max(wanted) + 1])
        recordings += [frames[offsets[row] - first : offsets[row + 1] - first] for row in wanted]
    return recordings


def read_joined_frames(rows: Rows) -> Array:
    return np.concatenate(read_frames(rows))


def _read_table(rows: Rows, names: Sequence[str]) -> list[Array]:
    """Arrays that have one row for each utterance."""
    tables: list[Array] = []
    done = 0
    for stored, wanted in rows.runs():
        first, end, target = min(wanted), max(wanted) + 1, np.s_[done : done + len(wanted)]
        extents = _extents(stored, names)
        tables = tables or [np.empty((len(rows), *extent.shape[1:]), extent.dtype) for extent in extents]
        for table, extent in zip(tables, extents, strict=True):
            if wanted == list(range(first, end)) and extent.dtype == table.dtype:
                extent.read_into(table[target], first)
            else:
                table[target] = extent.rows(first, end)[np.subtract(wanted, first)]
        done += len(wanted)
    return tables


def read_vectors(rows: Rows) -> Array:
    return _read_table(rows, ["vectors"])[0]


def read_stats(rows: Rows) -> Stats:
    return Stats(*_read_table(rows, ["zero", "first"]))
