"""Two-covariance PLDA (Heracleous et al., eq. 4): each class is enrolled with all of its training vectors."""

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import class_means, within_covariance
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount


class Plda(Backend):
    smoothing: Amount

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        from scipy.linalg import eigh

        means = class_means(vectors, labels)
        centre = means.mean(axis=0)
        between = (means - centre).T @ (means - centre) / len(means)
        variances, axes = eigh(between, within_covariance(vectors, labels, self.smoothing))
        kept = slice(-(len(means) - 1), None)  # S has this rank; the other axes cancel in the ratio
        return {
            "centre": centre,
            "axes": axes[:, kept],  # along them, the within-class covariance is I and the between-class one diagonal
            "between": np.maximum(variances[kept], 0),
            "means": (means - centre) @ axes[:, kept],
            "counts": np.bincount(labels),
        }

    def score(self, parameters: Tree, vectors: Array) -> Array:
        """Log-likelihood ratio of 'one more recording of this class' to 'a recording of a new class'."""
        points = (vectors - parameters["centre"]) @ parameters["axes"]
        between, counts = parameters["between"], parameters["counts"][:, None]
        uncertainty = between / (1 + counts * between)  # of the class's latent mean, (class, axis)
        same = _log_normal(points[:, None] - counts * uncertainty * parameters["means"], 1 + uncertainty)
        return same - _log_normal(points, 1 + between)[:, None]


def _log_normal(residuals: Array, variances: Array) -> Array:
    return -0.5 * (np.log(variances) + residuals**2 / variances).sum(axis=-1)
