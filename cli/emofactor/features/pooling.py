"""One set of features for a recording, from those of its windows. The stages and `predict` both pool here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import add
from typing import Any

import numpy as np

from emofactor.util.arrays import Array


def pool(parts: Sequence[Any], lengths: Sequence[int]) -> Any:
    """Vectors are averaged by the windows' lengths, frames are joined, and statistics of frames are summed."""
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], np.ndarray):
        return reduce(add, parts)
    if parts[0].ndim == 1:
        return np.average(parts, axis=0, weights=lengths).astype(parts[0].dtype)
    return np.concatenate(parts)


def pooled(extract: Callable[[Iterable[Array]], list[Array]], recordings: Iterable[Sequence[Array]]) -> list[Array]:
    """The pooled features of each recording, given as its windows."""
    lengths: list[list[int]] = []

    def signals() -> Iterator[Array]:
        for windows in recordings:
            lengths.append([len(window) for window in windows])
            yield from windows

    features = iter(extract(signals()))
    return [pool(list(islice(features, len(own))), own) for own in lengths]
