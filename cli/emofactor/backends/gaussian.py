"""A Gaussian for each class, with one shared covariance (Desplanques and Demuynck, eq. 10)."""

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import class_means, within_covariance
from emofactor.models.examples import Examples
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.component import Amount


class Gaussian(Backend):
    smoothing: Amount

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Linear:
        means = class_means(vectors, examples.labels)
        weights = np.linalg.solve(within_covariance(vectors, examples.labels, self.smoothing), means.T)
        return Linear(weights, bias=-0.5 * np.einsum("cd,dc->c", means, weights))
