"""From scores to probabilities: a scale, which changes no decision, and optionally an offset for each class."""

import numpy as np

from emofactor.arrays import Array, Tree

SCALE_RANGE = (1e-3, 1e3)


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def apply(calibration: Tree, scores: Array) -> Array:
    return calibration["scale"] * scores + calibration["offsets"] if calibration else scores


def fit(scores: Array, labels: Array, offsets: bool) -> Tree:
    """The least log loss on held-out scores. Classes that a fold never saw score -inf."""
    from scipy.optimize import minimize

    classes, known = scores.shape[1], np.isfinite(scores)
    usable = known[np.arange(len(labels)), labels]
    if not usable.any():
        return {"scale": 1.0, "offsets": np.zeros(classes)}
    scores, known, labels = scores[usable].astype(np.float64), known[usable], labels[usable]
    # As in Platt scaling, the targets stop short of 1, so that a small set without errors gives no certainty.
    doubt = 1 / (len(labels) + 2)
    targets = doubt * known / known.sum(axis=1, keepdims=True)
    targets[np.arange(len(labels)), labels] += 1 - doubt
    if offsets:  # they must not learn how common each class was
        targets *= (len(labels) / classes / np.bincount(labels)[labels])[:, None]

    def unpacked(values: Array) -> Tree:
        return {"scale": float(np.exp(values[0])), "offsets": values[1:] if offsets else np.zeros(classes)}

    def loss(values: Array) -> float:
        fitted = targets[known] @ log_softmax(apply(unpacked(values), scores))[known]
        return (0.5 * values[1:] @ values[1:] - fitted) / len(labels)

    start = np.zeros(1 + classes * offsets)
    start[0] = -np.log(np.clip(scores[known].std(), *SCALE_RANGE))
    bounds = [np.log(SCALE_RANGE), *[(None, None)] * (len(start) - 1)]
    return unpacked(minimize(loss, start, method="L-BFGS-B", bounds=bounds).x)
