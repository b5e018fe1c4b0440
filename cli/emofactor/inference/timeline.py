"""Emotions along a recording."""

from dataclasses import dataclass

import numpy as np

from emofactor.arrays import Array

NEIGHBOURS = 2
NEIGHBOUR_WEIGHT = 0.5
FADE_SECONDS = 5.0


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    channel: int  # from 1
    emotion: str
    probabilities: dict[str, float]


def with_context(spans: list[tuple[float, float, int]], probabilities: Array) -> Array:
    """Average each stretch with two on either side on its channel, by length, and less the farther off they are."""
    starts, ends, channels = np.array(spans).T
    weights = np.sqrt(ends - starts)
    sums = probabilities * weights[:, None]
    for channel in np.unique(channels):
        rows = np.flatnonzero(channels == channel)
        for step in range(1, NEIGHBOURS + 1):
            earlier, later = rows[:-step], rows[step:]
            nearness = NEIGHBOUR_WEIGHT**step * np.exp(-np.maximum(starts[later] - ends[earlier], 0) / FADE_SECONDS)
            sums[earlier] += (nearness * weights[later])[:, None] * probabilities[later]
            sums[later] += (nearness * weights[earlier])[:, None] * probabilities[earlier]
    return sums / sums.sum(axis=1, keepdims=True)
