"""Where an array lies in an archive. Its rows can then be read without h5py, which serves one thread at a time."""

import math
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from emofactor.arrays import Array
from emofactor.errors import UserError


class Extent(NamedTuple):
    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, path: Path, dataset: h5py.Dataset) -> "Extent":
        if (offset := dataset.id.get_offset()) is None or dataset.dtype.kind not in "fi":
            raise UserError(f"{path} has been repacked: '{dataset.name}' is no longer one plain block of numbers")
        return cls(path, offset, dataset.shape, dataset.dtype)

    def rows(self, first: int, end: int) -> Array:
        self.read_into(rows := np.empty((end - first, *self.shape[1:]), self.dtype), first)
        return rows

    def read_into(self, rows: Array, first: int) -> None:
        with self.path.open("rb") as file:
            file.seek(self.offset + first * math.prod(self.shape[1:]) * self.dtype.itemsize)
            if first + len(rows) > self.shape[0] or file.readinto(rows.data) != rows.nbytes:
                raise UserError(f"{self.path} is cut short; move it away, and the next run makes it again")
