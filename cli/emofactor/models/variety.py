"""Whether recordings without names hold many speakers: their spread in the directions that tell speakers apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emofactor.models.standardise import Standardiser, fit_standardiser
from emofactor.util.arrays import Array

DIRECTIONS = 4
SHRINKAGE = 0.03
NOISE_POWER = 0.75  # short or noisy recordings vary more in every direction, which is no sign of more speakers
MIN_VARIETY = 3.5  # for the `functionals` front end; one speaker of the training corpora has about 1


@dataclass(frozen=True)
class Variety(Standardiser):
    directions: Array  # linear discriminants of speakers, each with unit variance within a speaker

    def is_one_speaker(self, vectors: Array) -> bool:
        """By medians, so that a few stray recordings change nothing."""
        inputs = self.standardise(vectors)
        inputs -= inputs.mean(axis=0)
        between_speakers = np.median(np.square(inputs @ self.directions).mean(axis=1))
        overall = np.median(np.square(inputs).mean(axis=1))
        return bool(between_speakers / (overall + 1e-6) ** NOISE_POWER < MIN_VARIETY)


def fit_variety(vectors: Array, speakers: Sequence[str]) -> Variety:
    from scipy.linalg import eigh

    standardiser = fit_standardiser(vectors)
    inputs = standardiser.standardise(vectors)
    names, numbers = np.unique(speakers, return_inverse=True)
    means = np.array([inputs[numbers == number].mean(axis=0) for number in range(len(names))])
    within = inputs - means[numbers]
    width = inputs.shape[1]
    covariance = within.T @ within / len(within) + SHRINKAGE * np.eye(width)
    _, directions = eigh(np.cov(means.T), covariance, subset_by_index=(width - DIRECTIONS, width - 1))
    directions /= (within @ directions).std(axis=0)
    return Variety(standardiser.mean, standardiser.scale, directions.astype(np.float32))
