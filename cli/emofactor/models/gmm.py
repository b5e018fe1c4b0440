"""A Gaussian mixture with diagonal covariances, and its M-step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofactor.util.arrays import Array, Tree

PRUNE = 1e-4
MIN_VARIANCE = 1e-6
MIN_FRAMES = 1.0  # a Gaussian with less keeps its parameters
SPLIT_DEVIATIONS = 0.2


@dataclass(frozen=True)
class Gmm:
    weights: Array  # (mixture,)
    means: Array  # (mixture, feature)
    variances: Array  # (mixture, feature)
    prune: float = PRUNE  # a Gaussian this far below a frame's best gets no share of the frame

    def __post_init__(self) -> None:
        if self.variances.shape != self.means.shape or self.weights.shape != self.means.shape[:-1]:
            raise ValueError("the weights, means and variances of a GMM differ in size")

    @cached_property
    def deviations(self) -> Array:
        return np.sqrt(self.variances)

    def shifted(self, offsets: Array) -> "Gmm":
        """The means moved by `offsets`, given in standard deviations (eq. 8)."""
        return Gmm(self.weights, self.means + offsets * self.deviations, self.variances, self.prune)

    def tree(self) -> Tree:
        return {"weights": self.weights, "means": self.means, "variances": self.variances, "prune": float(self.prune)}


@dataclass(frozen=True)
class Moments:
    sums: Array  # (mixture, 1 + 2 feature): counts, then first and perhaps second order about `origin`
    log_likelihood: float
    origin: Array

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums, self.log_likelihood + other.log_likelihood, self.origin)

    @property
    def per_frame(self) -> float:
        return self.log_likelihood / self.sums[:, 0].sum()


def single_gaussian(frames: Array, prune: float = PRUNE) -> Gmm:
    mean, variance = frames.mean(axis=0, dtype=np.float64), frames.var(axis=0, dtype=np.float64)
    return Gmm(np.ones(1), mean[None], np.maximum(variance, MIN_VARIANCE)[None], prune)


def m_step(gmm: Gmm, moments: Moments, variance_floor: Array) -> Gmm:
    """The variances stay as they are if the moments have no second order."""
    counts = moments.sums[:, :1]
    first, second = np.split(moments.sums[:, 1:] / np.maximum(counts, MIN_FRAMES), [gmm.means.shape[1]], axis=1)
    floor = np.maximum(variance_floor, MIN_VARIANCE)
    variances = np.maximum(second - first**2, floor) if second.size else gmm.variances
    seen = counts >= MIN_FRAMES
    weights = np.maximum(counts[:, 0], 1e-8)
    return Gmm(
        weights / weights.sum(),
        np.where(seen, first + moments.origin, gmm.means),
        np.where(seen, variances, gmm.variances),
        gmm.prune,
    )


def grow(gmm: Gmm, size: int, rng: "np.random.Generator") -> Gmm:
    """Split the heaviest Gaussian until there are `size`."""
    weights, means, variances = list(gmm.weights), list(gmm.means), list(gmm.variances)
    while len(weights) < size:
        parent = int(np.argmax(weights))
        step = SPLIT_DEVIATIONS * np.sqrt(variances[parent]) * rng.standard_normal(gmm.means.shape[1])
        weights[parent] /= 2
        weights.append(weights[parent])
        means.append(means[parent] + step)
        means[parent] = means[parent] - step
        variances.append(variances[parent])
    return Gmm(np.array(weights), np.array(means), np.array(variances), gmm.prune)


def growth_sizes(mixtures: int) -> list[int]:
    """2, 4, ... up to `mixtures`."""
    return [-(-mixtures // 2**halvings) for halvings in reversed(range((mixtures - 1).bit_length()))]
