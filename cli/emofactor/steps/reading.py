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


def _frame_spans(rows: Rows) -> Iterator[tuple[Extent, list[tuple[int, int]]]]:
    """Each shard's frames, and where the wanted recordings start and end in them."""
    for stored, wanted in rows.runs():
        index, data = _extents(stored, ["offsets", "frames"])
        offsets = index.rows(0, index.shape[0]).tolist()
        yield data, [(offsets[row], offsets[row + 1]) for row in wanted]


def read_frames(rows: Rows) -> list[Array]:
    recordings = []
    for data, spans in _frame_spans(rows):
        frames = data.rows(first := min(spans)[0], max(spans)[1])
        recordings += [frames[start - first : end - first] for start, end in spans]
    return recordings


def read_joined_frames(rows: Rows) -> Array:
    """One array, with neighbouring recordings read together: at every call, threads queue for Python's lock."""
    reads: list[tuple[Extent, int, int]] = []
    for data, spans in _frame_spans(rows):
        for start, end in spans:
            follows = reads and reads[-1][0] is data and reads[-1][2] == start
            reads.append((data, reads.pop()[1] if follows else start, end))
    frames, done = np.empty((sum(end - start for _, start, end in reads), *data.shape[1:]), data.dtype), 0
    for data, start, end in reads:
        data.read_into(frames[done : (done := done + end - start)], start)
    return frames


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
