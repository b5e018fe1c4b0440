"""Labels that are likely to be wrong, by the scores of models that never trained on the recording."""

from typing import NamedTuple

import numpy as np

from emofactor.util.arrays import Array


class Suspects(NamedTuple):
    """Every recording, the most suspect first."""

    rows: Array
    suggested: Array  # the likeliest class other than the label
    log_odds: Array  # of that class against the label; above 0 the model disagrees with the label


def ranked(log_probabilities: Array, labels: Array) -> Suspects:
    """By margin (Northcutt, Jiang and Chuang, JAIR 2021), so that a merely unclear recording does not come first.

    `log_probabilities` is (recording, class). A label that its fold could not learn has -inf; the model has no
    opinion on it, so the recording comes last, with NaN.
    """
    rows = np.arange(len(labels))
    own, rivals = log_probabilities[rows, labels], np.array(log_probabilities, float)
    rivals[rows, labels] = -np.inf
    log_odds = rivals.max(axis=1) - np.where(np.isfinite(own), own, np.nan)
    order = np.argsort(-log_odds, kind="stable")
    return Suspects(order, rivals.argmax(axis=1)[order], log_odds[order])
