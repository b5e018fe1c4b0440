"""Temperature scaling: scores to probabilities, without changing which class wins."""

import numpy as np

from emofactor.util.arrays import Array

SCALE_RANGE = (1e-3, 1e3)


def log_softmax(scores: Array) -> Array:
    """Along the last axis."""
    return scores - log_sum_exp(scores, axis=-1)[..., None]


def log_sum_exp(values: Array, axis: int) -> Array:
    """scipy's is slow to import, and several times as slow on small arrays."""
    greatest = values.max(axis=axis, keepdims=True)
    return np.log(np.exp(values - greatest).sum(axis=axis)) + greatest.squeeze(axis)


def fit_scale(scores: Array, labels: Array) -> float:
    """The factor on held-out scores with the least log loss. Classes that a fold never saw score -inf."""
    from scipy.optimize import minimize_scalar

    known = np.isfinite(scores)
    usable = known[np.arange(len(labels)), labels]
    if not usable.any():
        return 1.0
    scores, known, labels = scores[usable].astype(np.float64), known[usable], labels[usable]
    # As in Platt scaling, the targets stop short of 1, so that a small set without errors gives no certainty.
    doubt = 1 / (len(labels) + 2)
    targets = doubt * known / known.sum(axis=1, keepdims=True)
    targets[np.arange(len(labels)), labels] += 1 - doubt

    def loss(log_scale: float) -> float:
        return -float(targets[known] @ log_softmax(np.exp(log_scale) * scores)[known])

    return float(np.exp(minimize_scalar(loss, bounds=np.log(SCALE_RANGE), method="bounded").x))
