"""Large tables with a checksum for each utterance's rows. They are checked as they are read, and not all beforehand.

They are read past the HDF5 library, which lets only one thread in at a time.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

import h5py
import numpy as np
from xxhash import xxh3_64_intdigest

from emofactor.store import archive, hdf5
from emofactor.store.digests import tree_digest
from emofactor.util.arrays import Array
from emofactor.util.fingerprint import file_state, fingerprint

SUFFIX = "_checksums"


def checksums_of(table: Array, counts: Iterable[int]) -> Array:
    """Of a float32 table, in which the utterances have so many rows each. Store them under its name with SUFFIX."""
    bounds = pairwise(accumulate(counts, initial=0))
    return np.array([xxh3_64_intdigest(table[start:end].data) for start, end in bounds], np.uint64)


@dataclass(frozen=True)
class CheckedTable:
    path: Path
    checksums: Array  # (utterance,)
    chunk_rows: int
    chunk_starts: list[int]  # in bytes from the start of the file

    def read(self, runs: Iterable[slice], target: Array) -> None:
        """Fill `target` with these runs of rows, end to end."""
        row_bytes = target[0].nbytes
        done = 0
        with hdf5.named_errors(self.path), self.path.open("rb", buffering=0) as file:
            for start, count in self._within_chunks(runs):
                chunk, row = divmod(start, self.chunk_rows)
                position = self.chunk_starts[chunk] + row * row_bytes
                os.preadv(file.fileno(), [target[done : done + count].data], position)
                done += count

    def check(self, rows: Array, counts: Iterable[int], utterances: list[int]) -> None:
        """Refuse the archive unless these are the rows of the utterances with these numbers."""
        if (checksums_of(rows, counts) != self.checksums[utterances]).any():
            raise archive.damaged(self.path)

    def _within_chunks(self, runs: Iterable[slice]) -> Iterator[tuple[int, int]]:
        """The first row and the length of each part of a run that lies in one chunk."""
        for run in runs:
            start = run.start
            while start < run.stop:
                count = min(run.stop - start, self.chunk_rows - start % self.chunk_rows)
                yield start, count
                start += count


def checked_tables(path: Path) -> dict[str, CheckedTable]:
    """By name. If anything outside them has changed there are none, and `archive.verify` must check the whole file."""
    return _checked_tables(path, file_state(path))


@lru_cache(maxsize=4096)
def _checked_tables(path: Path, state: str) -> dict[str, CheckedTable]:
    with hdf5.open_hdf5(path) as file:
        arrays = {name: hdf5.member(file, name) for name in file if name + SUFFIX in file}
        if not arrays or not archive.is_sealed(path, file) or not _rest_is_intact(file, arrays):
            return {}
        return {
            name: CheckedTable(
                path,
                checksums=hdf5.values(hdf5.member(file, name + SUFFIX)),
                chunk_rows=array.chunks[0],
                chunk_starts=_chunk_starts(array),
            )
            for name, array in arrays.items()
        }


def _rest_is_intact(file: h5py.File, arrays: dict[str, h5py.Dataset]) -> bool:
    header = archive.header_of(file)
    as_written = {name: array.attrs.get(archive.DIGEST) for name, array in arrays.items()}
    return fingerprint(header.settings, tree_digest(file, known=as_written)) == header.checksum


def _chunk_starts(array: h5py.Dataset) -> list[int]:
    """A chunk that a damaged index has lost is looked for at byte 0, and fails its check."""
    found: dict[int, int] = {}
    array.id.chunk_iter(lambda chunk: found.update({chunk.chunk_offset[0]: chunk.byte_offset}))
    return [found.get(row, 0) for row in range(0, len(array), array.chunks[0])]
