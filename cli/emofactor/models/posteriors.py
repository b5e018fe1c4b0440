"""The fast path: for a block of frames, one float32 product gives the log-likelihoods, and another the sums."""

import math
from collections.abc import Iterable

import numpy as np

from emofactor.models.gmm import Gmm
from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

BLOCK_FRAMES = 1024
SPARSE_SHARE, PROBES = 0.08, 16
LN2 = math.log(2)
TAYLOR = tuple(np.float32(LN2**power / math.factorial(power)) for power in range(6, -1, -1))  # of 2^x


class Aligner:
    """Sums moments of frames, weighted by their posteriors under one GMM."""

    def __init__(self, gmm: Gmm) -> None:
        self.gmm = gmm
        self.least = np.float32(np.log2(max(gmm.prune, 1e-25)))  # subnormal numbers would be slow
        # Working around the global mean keeps the squares small enough for float32.
        self.origin = (gmm.weights @ gmm.means).astype(np.float32)
        self.means = gmm.means - self.origin
        distances = np.log(2 * np.pi * gmm.variances) + self.means**2 / gmm.variances
        self.constant = np.float32((np.log(gmm.weights) - 0.5 * distances.sum(axis=1)) / LN2)  # scores are in bits
        # With shared variances the squares add the same to every Gaussian, and the product is half as large.
        self.shared = bool((gmm.variances == gmm.variances[0]).all())
        terms = np.column_stack([self.means / gmm.variances, *[-0.5 / gmm.variances] * (not self.shared)])
        self.projection = np.ascontiguousarray(terms.T / LN2, np.float32)  # (feature or 2 feature, mixture)
        # Narrow Gaussians leave a frame few posteriors, and skipping the others beats the second product.
        probes = self.means[:: -(-len(self.means) // PROBES)]
        scores = np.hstack([probes, probes**2])[:, : len(self.projection)] @ self.projection + self.constant
        self.sparse = np.mean(scores >= scores.max(axis=1, keepdims=True) + self.least) < SPARSE_SHARE

    def moments(self, frames: Array, order: int) -> tuple[Array, float]:
        """Posterior-weighted sums of [1, x, x²] up to `order`, about the origin, and the log-likelihood."""
        counts, sums, total = self._sums(frames, order)
        if self.shared:
            centred = frames - self.origin
            total -= 0.5 * float(np.einsum("td,td->d", centred, centred) @ (1 / self.gmm.variances[0]))
        return np.column_stack([counts, sums]).astype(np.float64), total

    def _sums(self, frames: Array, order: int) -> tuple[Array, Array, float]:
        features = self.means.shape[1]
        if frames.shape[1] != features:  # kernels check no bounds
            raise ValueError(f"frames of {frames.shape[1]} values do not fit Gaussians of {features}")
        frames = np.ascontiguousarray(frames, np.float32)
        columns, total = order * features, 0.0
        width = max(len(self.projection), columns)
        counts = np.zeros(len(self.means))
        sums: Array = np.empty(0)
        for start in range(0, len(frames) or 1, BLOCK_FRAMES):  # float32 holds the sums of so few
            block = frames[start : start + BLOCK_FRAMES]
            _expand(block, self.origin, expanded := np.empty((len(block), width), np.float32))
            scores = expanded[:, : len(self.projection)] @ self.projection
            if self.sparse:
                own, likelihood = _sparse_sums(scores, self.constant, self.least, counts, expanded, columns)
            else:
                likelihood = _into_posteriors(scores, self.constant, self.least, counts)
                own = scores.T @ expanded[:, :columns]
            total += likelihood
            sums = np.add(sums, own, dtype=np.float64) if start else own
        return counts, sums, total

    def statistics(self, recordings: Iterable[Array], count: int) -> tuple[Array, Array]:
        """Baum-Welch statistics (eqs. 4 and 5), the first order in standard deviations from the GMM's means."""
        shape, means, scales = (count, *self.means.shape), np.float32(self.means), np.float32(self.gmm.variances**-0.5)
        zero, first = np.empty(shape[:2], np.float32), np.empty(shape, np.float32)
        for row, frames in enumerate(recordings):
            _whiten(*self._sums(frames, order=1)[:2], means, scales, zero[row], first[row])
        return zero, first


@kernel
def _expand(frames: Array, origin: Array, out: Array) -> float:
    features = frames.shape[1]
    for t in range(len(frames)):
        frame, linear, square = frames[t], out[t, :features], out[t, features:]
        for d in range(features):  # two loops vectorise better than one
            linear[d] = frame[d] - origin[d]
        for d in range(len(square)):
            square[d] = (frame[d] - origin[d]) * (frame[d] - origin[d])
    return 0.0


@kernel
def _whiten(counts: Array, sums: Array, means: Array, scales: Array, zero: Array, first: Array) -> float:
    for mixture in range(len(sums)):
        count, raw, mean, scale = np.float32(counts[mixture]), sums[mixture], means[mixture], scales[mixture]
        zero[mixture] = count
        for d in range(len(raw)):
            first[mixture, d] = (raw[d] - count * mean[d]) * scale[d]
    return 0.0


@kernel
def _into_posteriors(scores: Array, constant: Array, least: float, counts: Array) -> float:
    """In place, and adds them to `counts`. Returns the frames' log-likelihood."""
    total, masses, sums = 0.0, 1.0, np.zeros(len(counts), np.float32)
    for t in range(len(scores)):
        # Integer extremes vectorise, and those of floats do not. Flipped like this, floats sort like their bits.
        row, high = scores[t], np.int32(-(2**31))
        for mixture in range(len(row)):
            own = np.float32(row[mixture] + constant[mixture]).view(np.int32)
            high = max(high, np.int32(own ^ (own >> 31) & 0x7FFF_FFFF))
        top, mass = np.int32(high ^ (high >> 31) & 0x7FFF_FFFF).view(np.float32), np.float32(0)
        for mixture in range(len(row)):
            # 2^x is a whole power times a Taylor series. This vectorises, at four times the speed of numpy's exp.
            x = row[mixture] + constant[mixture] - top
            power = np.rint(max(x, least))
            rest, share = max(x, least) - power, np.float32(0)
            for coefficient in TAYLOR:
                share = share * rest + coefficient
            share *= np.int32(np.int32(power + np.float32(127)) << 23).view(np.float32)
            row[mixture] = share = share if x >= least else np.float32(0)
            mass += share
        for mixture in range(len(row)):
            row[mixture] *= np.float32(1) / mass
            sums[mixture] += row[mixture]
        total, masses = total + float(top), masses * float(mass)
        if masses > 1e200:
            total, masses = total + np.log2(masses), 1.0
    counts += sums
    return LN2 * (total + np.log2(masses))


@kernel
def _sparse_sums(
    scores: Array, constant: Array, least: float, counts: Array, frames: Array, columns: int
) -> tuple[Array, float]:
    """As `_into_posteriors` and then posteriors' x frames[:, :columns], for the Gaussians that are not pruned."""
    mixtures = len(counts)
    padded = min(columns + -columns % 8, frames.shape[1])  # whole SIMD registers
    sums = np.zeros((mixtures, padded), np.float32)
    total = 0.0
    is_kept = np.zeros(mixtures + -mixtures % 8, np.uint8)
    eight_kept = is_kept.view(np.uint64)  # few Gaussians are kept, so the others are passed eight at a time
    chosen = np.empty(len(is_kept) + 1, np.uint64)
    shares = np.empty(mixtures, np.float32)
    for t in range(len(scores)):
        row = scores[t]
        high = np.int32(-(2**31))
        for mixture in range(mixtures):
            row[mixture] += constant[mixture]
            own = np.float32(row[mixture]).view(np.int32)
            high = max(high, np.int32(own ^ (own >> 31) & 0x7FFF_FFFF))
        top = np.int32(high ^ (high >> 31) & 0x7FFF_FFFF).view(np.float32)
        lowest = np.float32(top + least)
        for mixture in range(mixtures):
            is_kept[mixture] = row[mixture] >= lowest

        count = np.uint64(0)
        for group in range(len(eight_kept)):
            if eight_kept[group]:
                for mixture in range(8 * group, 8 * group + 8):  # without a branch, which would be unpredictable
                    chosen[count] = mixture
                    count += np.uint64(is_kept[np.uint64(mixture)])
        mass = np.float32(0)
        for place in range(count):
            shares[place] = np.exp2(row[chosen[place]] - top)
            mass += shares[place]
        frame = frames[t]
        for place in range(count):
            share = shares[place] / mass
            counts[chosen[place]] += share
            own_sums = sums[chosen[place]]
            for d in range(padded):
                own_sums[d] += share * frame[d]
        total += float(top) + np.log2(mass)
    return sums[:, :columns], LN2 * total
