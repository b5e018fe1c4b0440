"""The evidence that two samples of speech are one speaker's.

The similarity of their speaker embeddings is taken to be Gaussian, with one mean for the same speaker and another for
two. The log likelihood ratio is then linear in it. Short samples are less alike, and so are a speaker's calm and upset
speech: both lower the threshold.
"""

from typing import NamedTuple, Self

import numpy as np

from emofactor.util.arrays import Array

SHORT_SECONDS = 4.0  # two samples of this length have half the threshold of long ones
THRESHOLD = 0.66  # of long samples
SLOPE = 18.0
UPSET_THRESHOLD = 0.5
UPSET_SLOPE = 12.0
UPSET_PROBABILITIES = (0.4, 0.75)  # between these probabilities of distress, speech goes from calm to upset
SUREST = 8.0  # real errors have heavier tails than Gaussian ones


class Samples(NamedTuple):
    """Each is some of one speaker's speech."""

    embeddings: Array  # (sample, value), of length 1
    seconds: Array
    upset: Array  # from 0 to 1

    def take(self, rows: Array | list[int]) -> "Samples":
        return Samples(self.embeddings[rows], self.seconds[rows], self.upset[rows])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def upset_of(distress_probabilities: Array) -> Array:
    return np.interp(distress_probabilities, UPSET_PROBABILITIES, (0, 1))


def log_ratios(one: Samples, other: Samples) -> Array:
    """(one, other): the log likelihood of one speaker, less that of two."""
    upset = np.maximum.outer(one.upset, other.upset)
    shrinkage = np.outer(_shrinkage(one.seconds), _shrinkage(other.seconds))
    threshold = shrinkage * (THRESHOLD + upset * (UPSET_THRESHOLD - THRESHOLD))
    slope = SLOPE + upset * (UPSET_SLOPE - SLOPE)
    return (slope * (one.embeddings @ other.embeddings.T - threshold)).clip(-SUREST, SUREST)


def _shrinkage(seconds: Array) -> Array:
    return np.sqrt(seconds / (seconds + SHORT_SECONDS))
