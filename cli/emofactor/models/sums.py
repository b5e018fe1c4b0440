"""Sums of outer products over recordings, added in place: at 2,048 Gaussians and rank 400 they take 1 GB."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from emofactor.util.arrays import Array

Terms = Sequence[tuple[Array, Array]]  # pairs of (recording, row) and (recording, column)
Spread = Callable[[Any, Iterable[Any]], Iterable[Any]]  # a map, perhaps on threads
SLICE_VALUES = 1 << 22


class Sums(list[Array]):
    """For each pair of terms, the sum of left' x right: (row, column)."""

    def add(self, terms: Terms, spread: Spread = map) -> Self:
        """`spread` may run the slices of a large sum side by side."""

        def add_slice(part: tuple[Array, Array, Array]) -> None:
            total, left, right = part
            if is_first:
                np.matmul(left.T, right, out=total)
            else:
                total += left.T @ right

        is_first = not self
        if is_first:
            self.extend(np.empty((left.shape[1], right.shape[1]), np.float32) for left, right in terms)
        parts = [
            (total[start : start + step], left[:, start : start + step], right)
            for total, (left, right) in zip(self, terms, strict=True)
            for step in [max(256, SLICE_VALUES // right.shape[1])]
            for start in range(0, len(total), step)
        ]
        list(spread(add_slice, parts))
        return self

    def __iadd__(self, other: Iterable[Array]) -> Self:  # type: ignore[override, misc]
        for total, part in zip(self, other, strict=True):
            total += part
        return self
