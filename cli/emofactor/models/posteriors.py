"""The fast path: a float32 product for the log-likelihoods of a block, then a kernel for the sparse sums."""

import numpy as np

from emofactor.arrays import Array
from emofactor.compiled import Kernel
from emofactor.models.gmm import Gmm

BLOCK_FRAMES = 1024


class Aligner:
    """Sums moments of frames, weighted by their posteriors under one GMM."""

    def __init__(self, gmm: Gmm) -> None:
        self.gmm = gmm
        self.beam = -np.log(max(gmm.prune, 1e-35))
        # Working around the global mean keeps the squares small enough for float32.
        self.origin = (gmm.weights @ gmm.means).astype(np.float32)
        self.means = gmm.means - self.origin
        distances = np.log(2 * np.pi * gmm.variances) + self.means**2 / gmm.variances
        constant = np.log(gmm.weights) - 0.5 * distances.sum(axis=1)
        terms = np.column_stack([constant, self.means / gmm.variances, -0.5 / gmm.variances])
        self.projection = np.ascontiguousarray(terms.T, np.float32)  # (1 + 2 feature, mixture)

    def moments(self, frames: Array, order: int) -> tuple[Array, float]:
        """Posterior-weighted sums of [1, x, x²] up to `order`, about the origin, and the log-likelihood."""
        mixtures, features = self.means.shape
        if frames.shape[1] != features:  # kernels check no bounds
            raise ValueError(f"frames of {frames.shape[1]} values do not fit Gaussians of {features}")
        frames = np.ascontiguousarray(frames, np.float32)
        size = min(len(frames), BLOCK_FRAMES) or 1
        expanded = np.empty((size, 1 + 2 * features), np.float32)
        scores = np.empty((size, mixtures), np.float32)
        sums, total = np.zeros((mixtures, 1 + order * features)), 0.0
        passing = np.zeros(-(-mixtures // 8) * 8, np.uint8)
        scratch = (
            passing,
            passing.view(np.uint64),
            np.empty(len(passing) + 1, np.uint32),
            np.empty(mixtures, np.float32),
        )
        # At most 1,024 terms each: float32 holds them, at twice the speed.
        block_sums = np.zeros(sums.shape, np.float32)
        for start in range(0, len(frames), size):
            block = frames[start : start + size]
            rows, row_scores = expanded[: len(block)], scores[: len(block)]
            _expand(block, self.origin, rows)
            np.matmul(rows, self.projection, out=row_scores)
            total += _accumulate(row_scores, row_scores.max(axis=1), rows, self.beam, sums, block_sums, *scratch)
        return sums, total

    def statistics(self, frames: Array) -> tuple[Array, Array]:
        """Baum-Welch statistics (eqs. 4 and 5), the first order in standard deviations from the GMM's means."""
        sums, _ = self.moments(frames, order=1)
        _whiten(sums, self.means, self.gmm.deviations)
        return sums[:, 0], sums[:, 1:]


@Kernel
def _expand(frames: Array, origin: Array, out: Array) -> float:
    features = frames.shape[1]
    for t in range(len(frames)):
        out[t, 0] = 1
        frame, linear, square = frames[t], out[t, 1 : 1 + features], out[t, 1 + features :]
        for d in range(features):
            value = frame[d] - origin[d]
            linear[d] = value
            square[d] = value * value
    return 0.0


@Kernel
def _whiten(sums: Array, means: Array, deviations: Array) -> float:
    for mixture in range(len(sums)):
        count, first, mean, deviation = sums[mixture, 0], sums[mixture, 1:], means[mixture], deviations[mixture]
        for d in range(len(first)):
            first[d] = (first[d] - count * mean[d]) / deviation[d]
    return 0.0


@Kernel
def _accumulate(
    scores: Array,
    best: Array,
    expanded: Array,
    beam: float,
    sums: Array,
    block: Array,
    passing: Array,
    words: Array,
    kept: Array,
    shares: Array,
) -> float:
    """Adds a block to the float64 `sums`, and returns its log-likelihood. `words` is `passing`, eight at a time."""
    mixtures, width = sums.shape
    total = 0.0
    for t in range(len(scores)):
        row, frame, top, count = scores[t], expanded[t], best[t], np.uint64(0)
        least = top - np.float32(beam)
        for mixture in range(mixtures):
            passing[mixture] = row[mixture] >= least
        for word in range(len(words)):
            if words[word]:
                for lane in range(8):  # no branch: survivors are unpredictable
                    kept[count] = 8 * word + lane
                    count += np.uint64(passing[np.uint64(8 * word + lane)])
        mass = np.float32(0)
        for k in range(count):
            shares[k] = np.exp(row[kept[k]] - top)
            mass += shares[k]
        total += top + np.log(mass)
        for k in range(count):
            posterior, mixture = shares[k] / mass, kept[k]
            for d in range(width):
                block[mixture, d] += posterior * frame[d]
    for mixture in range(mixtures):
        for d in range(width):
            sums[mixture, d] += block[mixture, d]
            block[mixture, d] = 0
    return total
