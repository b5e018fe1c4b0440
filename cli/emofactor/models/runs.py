"""Whether a sequence of segments holds a run of one emotion.

Either all segments are calm, or one run of them has the emotion. The run may start anywhere, so the evidence is a mean
over its places, and not a maximum. A longer calm sequence therefore gives no more of it.
"""

from typing import NamedTuple

import numpy as np

from emofactor.models.calibration import log_sum_exp
from emofactor.util.arrays import Array

LONGEST = 8  # segments
GOES_ON = 0.75  # the prior that a run has one segment more
CORRELATION = 0.25  # of the errors of one run's segments


class Runs(NamedTuple):
    log_bayes_factor: float  # of a run against none
    posteriors: Array  # (segment, emotion): that the segment lies in the run, if there is one


def find_runs(log_ratios: Array) -> Runs:
    """`log_ratios` is (segment, emotion): the log likelihood of each emotion less that of calm speech."""
    count, emotions = log_ratios.shape
    lengths = np.arange(1, min(LONGEST, count) + 1)
    priors = GOES_ON**lengths / (GOES_ON**lengths).sum()
    sums = np.cumsum(np.vstack([np.zeros(emotions), log_ratios]), axis=0)

    joint = np.full((len(lengths), count, emotions), -np.inf)  # (length, start, emotion)
    for length, prior in zip(lengths, priors, strict=True):
        evidence = (sums[length:] - sums[:-length]) / (1 + CORRELATION * (length - 1))
        joint[length - 1, : len(evidence)] = evidence + np.log(prior / evidence.size)
    log_bayes_factor = float(log_sum_exp(joint.ravel(), axis=0))

    # A run adds its probability at its start, and takes it away at its end.
    changes = np.zeros((count + len(lengths), emotions))
    for length, by_start in zip(lengths, np.exp(joint - log_bayes_factor), strict=True):
        changes[:count] += by_start
        changes[length : length + count] -= by_start
    return Runs(log_bayes_factor, np.cumsum(changes[:count], axis=0).clip(0, 1))
