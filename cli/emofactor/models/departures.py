"""How segments of mostly neutral speech depart from neutral, once the source and speaker factors are removed.

    r = c + b d_k + e,    c ~ N(0, v I),    e ~ N(0, C / w)

d_k is emotion k's mean less the neutral one, and b is how strongly it is shown. c is the offset of one call, from its
line or handset. w is what a segment counts for. Real talk spreads otherwise than acted speech, so C is estimated.
"""

import numpy as np

from emofactor.models.calibration import log_softmax
from emofactor.models.mixes import with_share
from emofactor.util.arrays import Array

CALL_VARIANCE = 0.15  # v
PRIOR_SEGMENTS = 30  # C starts as I, with the weight of so many segments
NEUTRAL_SHARE = 0.88
PRIOR_SEGMENTS_OF_A_CALL = 10  # the weight of that share
ITERATIONS = 4


class Departures:
    def __init__(self, residuals: Array, directions: Array, neutral: int, calls: Array, weights: Array) -> None:
        """`residuals` is r, (segment, d). `directions` is (emotion, d). `calls` numbers each segment's call."""
        self.residuals = residuals
        self.directions = directions
        self.weights = weights
        prior_counts = PRIOR_SEGMENTS_OF_A_CALL * with_share(neutral, NEUTRAL_SHARE, len(directions))
        identity = np.eye(residuals.shape[1])

        # EM, in which each call has its own shares of the emotions. Only neutral segments tell C and the offsets.
        self.precision = identity
        log_shares = np.log(prior_counts)
        for _ in range(ITERATIONS):
            posteriors = np.exp(log_softmax(self.log_ratios() + log_shares))
            log_shares = np.log(prior_counts + _sums(posteriors, calls))[calls]
            is_neutral = posteriors[:, neutral]
            scatter = residuals.T * (is_neutral * weights) @ residuals
            self.precision = np.linalg.inv((scatter + PRIOR_SEGMENTS * identity) / (is_neutral.sum() + PRIOR_SEGMENTS))
        counts = np.bincount(calls, is_neutral)[:, None]
        offsets = _sums(is_neutral[:, None] * residuals, calls) / (counts + 1 / CALL_VARIANCE)
        self.residuals = residuals - offsets[calls]

    def log_ratios(self, strength: float = 1.0) -> Array:
        """(segment, emotion): the log likelihood of each emotion at this strength, less that of neutral."""
        means = strength * self.directions
        pulled = means @ self.precision
        return self.weights[:, None] * (self.residuals @ pulled.T - np.vecdot(pulled, means) / 2)


def _sums(values: Array, calls: Array) -> Array:
    """(segment, column) -> (call, column)"""
    return np.column_stack([np.bincount(calls, column) for column in values.T])
