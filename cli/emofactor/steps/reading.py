"""Reading rows of the archives of earlier stages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import h5py
import numpy as np

from emofactor.arrays import Array, Tree
from emofactor.errors import UserError
from emofactor.models.stats import Stats
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.store import archive
from emofactor.store.fingerprint import file_state


@contextmanager
def opened(stored: Stored) -> Iterator[h5py.File]:
    try:
        _check_header(stored.path, stored.kind, stored.fingerprint, file_state(stored.path))
        with archive.open_hdf5(stored.path) as file:
            yield file
    except UserError as error:
        raise UserError(f"{error}\nIt was left as it is. Move it away, and the next run makes it again.") from error


@cache  # a shard is opened by every fold and every iteration, and its header costs more than its rows
def _check_header(path: Path, kind: str, fingerprint: str, state: str) -> None:
    if archive.read_header(path, kind).fingerprint != fingerprint:
        raise UserError(f"{path} was made from other inputs than its name says")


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
        with opened(stored) as file:
            offsets = file["offsets"][()]
            first = offsets[min(wanted)]
            frames = file["frames"][first : offsets[max(wanted) + 1]]
        recordings += [frames[offsets[row] - first : offsets[row + 1] - first] for row in wanted]
    return recordings


def read_table(rows: Rows, names: Sequence[str]) -> list[Array]:
    """Arrays that have one row for each utterance."""
    tables: list[Array] = []
    done = 0
    for stored, wanted in rows.runs():
        first, last, target = min(wanted), max(wanted), np.s_[done : done + len(wanted)]
        with opened(stored) as file:
            datasets = [file[name] for name in names]
            tables = tables or [np.empty((len(rows), *dataset.shape[1:]), dataset.dtype) for dataset in datasets]
            for table, dataset in zip(tables, datasets, strict=True):
                if wanted == list(range(first, last + 1)):
                    dataset.read_direct(table, np.s_[first : last + 1], target)
                else:
                    table[target] = dataset[first : last + 1][np.subtract(wanted, first)]
        done += len(wanted)
    return tables


def read_vectors(rows: Rows) -> Array:
    return read_table(rows, ["vectors"])[0]


def read_stats(rows: Rows) -> Stats:
    return Stats(*read_table(rows, ["zero", "first"]))
