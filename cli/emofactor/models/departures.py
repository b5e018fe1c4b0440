"""How segments of mostly neutral speech depart from neutral, once the source and speaker factors are removed.

    r = c + b d_k + e,    c ~ N(0, v I),    e ~ N(0, C / w)

d_k is emotion k's mean less the neutral one, and b is how strongly it is shown. c is the offset of one call, from its
line or handset. w is what a segment counts for. Real talk spreads otherwise than acted speech, and some speakers
more than others, so C is estimated for each.
"""

import numpy as np

from emofactor.models.calibration import log_softmax, log_sum_exp
from emofactor.models.groups import group_sums
from emofactor.models.mixes import with_share
from emofactor.util.arrays import Array

CALL_VARIANCE = 0.5  # v
PRIOR_SEGMENTS = 30  # C starts as I, with the weight of so many segments
PRIOR_SEGMENTS_OF_A_SPEAKER = 80  # a speaker's C starts as the service's
NEUTRAL_SHARE = 0.88
LASTING_SHARE = 0.8  # of one emotion, in a call that has it throughout
LASTING = 0.02  # the prior of such a call
CORRELATION = 0.2  # of the errors of one call's segments, so that length is little evidence of that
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
        identity = np.eye(residuals.shape[1])

        # EM. Only neutral segments tell C and the offsets.
        self.precisions = np.tile(identity, (speakers.max() + 1, 1, 1))  # (speaker, d, d)
        for _ in range(ITERATIONS):
            is_neutral = _neutral_posteriors(self.log_ratios(), neutral, calls)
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


def _neutral_posteriors(log_ratios: Array, neutral: int, calls: Array) -> Array:
    """A call is mostly neutral, or has one emotion throughout. Free shares would make a long call drift."""
    count = log_ratios.shape[1]
    shares = [with_share(k, NEUTRAL_SHARE if k == neutral else LASTING_SHARE, count) for k in range(count)]
    joint = log_ratios[:, None] + np.log(shares)  # (segment, the call's main emotion, the segment's)
    marginals = log_sum_exp(joint, axis=2)
    evidence = group_sums(marginals, calls) / (1 + CORRELATION * (np.bincount(calls)[:, None] - 1))
    of_calls = log_softmax(np.log(with_share(neutral, 1 - LASTING, count)) + evidence)
    return np.exp(of_calls[calls] + joint[:, :, neutral] - marginals).sum(axis=1)
