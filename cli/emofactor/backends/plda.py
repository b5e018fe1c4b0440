"""Two-covariance PLDA (Heracleous et al., eq. 4): each class is enrolled with all of its training vectors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import class_means, within_covariance
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array
from emofactor.util.component import Amount


@dataclass(frozen=True)
class Classes:
    centre: Array
    axes: Array  # along them, the within-class covariance is I and the between-class one is diagonal
    between: Array  # that diagonal
    means: Array  # (class, axis)
    counts: Array  # of each class's training vectors

    def score(self, vectors: Array) -> Array:
        """Log-likelihood ratio of 'one more recording of this class' to 'a recording of a new class'."""
        points = (vectors - self.centre) @ self.axes
        counts = self.counts[:, None]
        uncertainty = self.between / (1 + counts * self.between)  # of the class's latent mean, (class, axis)
        same = _log_normal(points[:, None] - counts * uncertainty * self.means, 1 + uncertainty)
        return same - _log_normal(points, 1 + self.between)[:, None]


class Plda(Backend):
    scorer: ClassVar[type] = Classes
    smoothing: Amount

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Classes:
        from scipy.linalg import eigh

        means = class_means(vectors, examples.labels)
        centre = means.mean(axis=0)
        between = (means - centre).T @ (means - centre) / len(means)
        variances, axes = eigh(between, within_covariance(vectors, examples.labels, self.smoothing))
        kept = slice(-(len(means) - 1), None)  # S has this rank; the other axes cancel in the ratio
        return Classes(
            centre=centre,
            axes=axes[:, kept],
            between=np.maximum(variances[kept], 0),
            means=(means - centre) @ axes[:, kept],
            counts=np.bincount(examples.labels),
        )


def _log_normal(residuals: Array, variances: Array) -> Array:
    return -0.5 * (np.log(variances) + residuals**2 / variances).sum(axis=-1)
