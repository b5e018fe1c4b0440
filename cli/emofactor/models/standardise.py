"""Zero mean and unit variance in each column."""

from dataclasses import dataclass

import numpy as np

from emofactor.util.arrays import Array

CLIP_DEVIATIONS = 5.0
ROUNDING = 1e-6  # a column that varies by less than this share of its mean is constant


@dataclass(frozen=True)
class Standardiser:
    mean: Array
    scale: Array  # 1 / standard deviation; 0 for a constant column

    def standardise(self, vectors: Array, clip: float = CLIP_DEVIATIONS) -> Array:
        """Outliers are clipped at so many standard deviations."""
        scaled = vectors - self.mean
        scaled *= self.scale
        return np.clip(scaled, -clip, clip, out=scaled)


def fit_standardiser(vectors: Array, groups: Array | None = None) -> Standardiser:
    """With `groups`, each group weighs the same, and only the variance within the groups counts."""
    means = []
    variances = []
    for members in [vectors] if groups is None else (vectors[groups == name] for name in np.unique(groups)):
        means.append(members.mean(axis=0))
        variances.append(members.var(axis=0, mean=means[-1][None]))
    mean = np.mean(means, axis=0)
    deviation = np.sqrt(np.mean(variances, axis=0))
    varies = deviation > ROUNDING * np.abs(mean) + 1e-20
    scale = varies / np.where(varies, deviation, 1)
    return Standardiser(mean, scale.astype(mean.dtype))
