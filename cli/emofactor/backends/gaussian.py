"""A Gaussian for each class, with one shared covariance (Desplanques and Demuynck, eq. 10)."""

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import class_means, within_covariance
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount


class Gaussian(Backend):
    smoothing: Amount

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        means = class_means(vectors, labels)
        weights = np.linalg.solve(within_covariance(vectors, labels, self.smoothing), means.T)
        return {"weights": weights, "bias": -0.5 * np.einsum("cd,dc->c", means, weights)}
