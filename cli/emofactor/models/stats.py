"""Baum-Welch statistics of many recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emofactor.models.gmm import Gmm
from emofactor.models.posteriors import Aligner
from emofactor.util.arrays import Array


@dataclass(frozen=True)
class Stats:
    zero: Array  # (recording, mixture)
    first: Array  # (recording, mixture, feature), in standard deviations from the UBM's means

    @classmethod
    def of(cls, ubm: Gmm, recordings: Sequence[Array]) -> "Stats":
        return cls(*Aligner(ubm).statistics(recordings, len(recordings)))

    @classmethod
    def joined(cls, parts: Sequence["Stats"]) -> "Stats":
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.zero for part in parts]), np.concatenate([part.first for part in parts]))

    def __len__(self) -> int:
        return len(self.zero)

    def __getitem__(self, rows: Array | slice | list[int]) -> "Stats":
        return Stats(self.zero[rows], self.first[rows])

    def __add__(self, other: "Stats") -> "Stats":
        return Stats(self.zero + other.zero, self.first + other.first)

    def pool(self, groups: Sequence[Sequence[int]]) -> "Stats":
        """One row for each group of rows, summed in float64."""
        zero, first = np.empty((len(groups), *self.zero.shape[1:])), np.empty((len(groups), *self.first.shape[1:]))
        for row, group in enumerate(map(list, groups)):
            zero[row], first[row] = self.zero[group].sum(0, np.float64), self.first[group].sum(0, np.float64)
        return Stats(zero, first)

    def around(self, offsets: Array) -> "Stats":
        """The same frames, centred on means that lie `offsets` from the UBM's (eq. 5)."""
        return Stats(self.zero, self.first - self.zero[..., None] * offsets)

    def supervectors(self, relevance: float) -> Array:
        """MAP offsets of the means, (recording, mixture x feature)."""
        return (self.first / (self.zero + relevance)[..., None]).reshape(len(self), -1)
