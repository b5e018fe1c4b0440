"""A Gaussian for each class, with one shared covariance (Desplanques and Demuynck, eq. 10)."""

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends.linear import class_means, score, within_covariance

__all__ = ["fit", "score"]


def fit(vectors: Array, labels: Array, settings: Settings, seed: int) -> Tree:
    means = class_means(vectors, labels)
    weights = np.linalg.solve(within_covariance(vectors, labels, settings["smoothing"]), means.T)
    return {"weights": weights, "bias": -0.5 * np.einsum("cd,dc->c", means, weights)}
