"""How segments of mostly neutral speech depart from neutral, once the source and speaker factors are removed.

    r = c + b d_k + e,    c ~ N(0, v I),    e ~ N(0, C / w)

d_k is emotion k's mean less the neutral one, and b is how strongly it is shown. c is the offset of one call, from its
line or handset. w is what a segment counts for. Real talk spreads otherwise than acted speech, and some speakers
more than others, so C is estimated for each.
"""

import numpy as np

from emofactor.models.calibration import log_softmax
from emofactor.models.groups import group_sums
from emofactor.models.mixes import with_share
from emofactor.util.arrays import Array

CALL_VARIANCE = 0.5  # v
PRIOR_SEGMENTS = 30  # C starts as I, with the weight of so many segments
PRIOR_SEGMENTS_OF_A_SPEAKER = 80  # a speaker's C starts as the service's
NEUTRAL_SHARE = 0.88
PRIOR_SEGMENTS_OF_A_CALL = 10  # the weight of that share
ITERATIONS = 4


class Departures:
    def __init__(
        self, residuals: Array, directions: Array, neutral: int, calls: Array, speakers: Array, weights: Array
    ) -> None:
        """`residuals` is r, (segment, d). `directions` is (emotion, d). `calls` and `speakers` are numbers."""
        self.residuals = residuals
        self.directions = directions
        self.speakers = speakers
        self.weights = weights
        prior_counts = PRIOR_SEGMENTS_OF_A_CALL * with_share(neutral, NEUTRAL_SHARE, len(directions))
        identity = np.eye(residuals.shape[1])

        # EM, in which each call has its own shares of the emotions. Only neutral segments tell C and the offsets.
        self.precisions = np.tile(identity, (speakers.max() + 1, 1, 1))  # (speaker, d, d)
        log_shares = np.log(prior_counts)
        for _ in range(ITERATIONS):
            posteriors = np.exp(log_softmax(self.log_ratios() + log_shares))
            log_shares = np.log(prior_counts + group_sums(posteriors, calls))[calls]
            is_neutral = posteriors[:, neutral]
            scatter = residuals.T * (is_neutral * weights) @ residuals
            service = (scatter + PRIOR_SEGMENTS * identity) / (is_neutral.sum() + PRIOR_SEGMENTS)
            self.precisions[:] = np.linalg.inv(service)
        counts = np.bincount(calls, is_neutral)[:, None]
        offsets = group_sums(is_neutral[:, None] * residuals, calls) / (counts + 1 / CALL_VARIANCE)
        self.residuals = residuals - offsets[calls]

        # A speaker's own spread is taken around each call's mean, or a lasting mood would pass for it.
        around = residuals - (group_sums(is_neutral[:, None] * residuals, calls) / (counts + 1e-9))[calls]
        scatters = group_sums(np.einsum("s,sd,se->sde", is_neutral * weights, around, around), speakers)
        counts = np.bincount(speakers, is_neutral)[:, None, None]
        own = (scatters + PRIOR_SEGMENTS_OF_A_SPEAKER * service) / (counts + PRIOR_SEGMENTS_OF_A_SPEAKER)
        self.precisions = np.linalg.inv(own)

    def log_ratios(self, strength: float = 1.0) -> Array:
        """(segment, emotion): the log likelihood of each emotion at this strength, less that of neutral."""
        means = strength * self.directions
        pulled = means @ self.precisions  # (speaker, emotion, d)
        along = np.vecdot(pulled[self.speakers], self.residuals[:, None])
        return self.weights[:, None] * (along - np.vecdot(pulled, means)[self.speakers] / 2)
