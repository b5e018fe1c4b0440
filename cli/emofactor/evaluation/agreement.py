"""How well predicted ratings agree with the reference."""

import numpy as np

from emofactor.evaluation.metrics import concordance
from emofactor.util.arrays import Array, Settings

MIN_SPEAKERS, MAX_GROUPS = 4, 100
LIMIT = 0.9999


def figures(reference: Array, predicted: Array, speakers: Array) -> Settings:
    """Of one dimension."""
    constant = not (np.ptp(reference) and np.ptp(predicted))
    return {
        "n": len(reference),
        "ccc": float(concordance(reference, predicted)),
        "interval": interval(reference, predicted, speakers),
        "pearson": 0.0 if constant else float(np.corrcoef(reference, predicted)[0, 1]),
        "rmse": float(np.sqrt(np.mean(np.square(reference - predicted)))),
    }


def interval(reference: Array, predicted: Array, speakers: Array) -> list[float] | None:
    """95%, for the concordance on other speakers: a jackknife over speakers, on Fisher's z. Too few give none."""
    from scipy.special import stdtrit

    groups = np.unique(speakers, return_inverse=True)[1] % MAX_GROUPS
    if (count := groups.max() + 1) < MIN_SPEAKERS:
        return None
    subsets = [groups != group for group in range(-1, count)]  # all, then without each
    whole, *partial = np.arctanh(np.clip([concordance(reference[s], predicted[s]) for s in subsets], -LIMIT, LIMIT))
    margin = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(partial))
    return np.tanh([whole - margin, whole + margin]).tolist()
