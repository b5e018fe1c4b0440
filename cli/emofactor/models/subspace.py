"""A low-rank model of supervectors, m + Tw with w ~ N(0, I): eigenvoices, total variability and emotions alike.

Symbols follow Glembek et al., ICASSP 2011. Statistics are whitened, so no covariance appears.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from emofactor.models.inverses import inverses
from emofactor.models.stats import Stats
from emofactor.models.sums import Spread, Terms
from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

MATRIX_VALUES = 1 << 18  # rank x rank matrices are handled this many values at a time
PCA_RELEVANCE = 4.0


@cache
def _triangle(rank: int) -> tuple[Array, Array]:
    """Indices that pack a flattened symmetric matrix into its triangle, and that unpack it."""
    rows, columns = np.tril_indices(rank)
    unpack = np.empty((rank, rank), np.intp)
    unpack[rows, columns] = unpack[columns, rows] = np.arange(len(rows))
    return rows * rank + columns, unpack


def _pack(matrices: Array) -> Array:
    return matrices.reshape(len(matrices), -1).take(_triangle(matrices.shape[1])[0], axis=1)


def _unpack(triangles: Array, rank: int) -> Array:
    return triangles.take(_triangle(rank)[1], axis=1)


def slices(count: int, rank: int) -> list[slice]:
    size = max(1, MATRIX_VALUES // rank**2)
    return [slice(start, start + size) for start in range(0, count, size)]


class Expectations(NamedTuple):
    """The sums of `Subspace.e_step`'s terms."""

    cross: Array  # (mixture x feature, rank): sum of f E[w]'
    weighted: Array  # (mixture, triangle): sum of N E[ww']
    second: Array  # (1, triangle): sum of E[ww']
    totals: Array  # (1, 2): the recordings, and their log-likelihood less that under the UBM alone

    @property
    def objective(self) -> float:
        """For one recording."""
        return float(self.totals[0, 1] / self.totals[0, 0])


class Subspace:
    def __init__(self, loadings: Array) -> None:
        self.loadings = np.ascontiguousarray(loadings, np.float32)  # (mixture, feature, rank)
        self.rank = loadings.shape[2]
        self.matrix = self.loadings.reshape(-1, self.rank)
        self.products = np.empty((len(loadings), self.rank * (self.rank + 1) // 2), np.float32)  # T'T of each mixture
        for part in slices(len(loadings), self.rank):
            self.products[part] = _pack(self.loadings[part].transpose(0, 2, 1) @ self.loadings[part])

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        return Subspace, (self.loadings,)  # workers rebuild the products: they are far larger

    def offsets(self, factors: Array) -> Array:
        """Tw, (recording, mixture, feature)."""
        return (factors @ self.matrix.T).reshape(len(factors), *self.loadings.shape[:2])

    def factors(self, stats: Stats) -> Array:
        """Posterior means, (recording, rank)."""
        triangles, means = self._natural_parameters(stats)
        _solve(triangles, means)
        return means

    def e_step(self, stats: Stats) -> Terms:
        triangles, linear = self._natural_parameters(stats)
        means, totals = np.empty_like(linear), np.ones((len(stats), 2), np.float32)
        for part in slices(len(stats), self.rank):
            covariances, log_determinants = _inverses(_unpack(triangles[part], self.rank), 1.0)
            mean = (covariances @ linear[part, :, None])[..., 0]
            _pack_moments(covariances, mean, triangles[part])
            means[part], totals[part, 1] = mean, 0.5 * (np.vecdot(mean, linear[part]) - log_determinants)
        (zero, first), ones = _flat(stats), totals[:, :1]
        return [(first, means), (zero, triangles), (ones, triangles), (ones, totals)]

    def _natural_parameters(self, stats: Stats) -> tuple[Array, Array]:
        zero, first = _flat(stats)
        return zero @ self.products, first @ self.matrix


def _flat(stats: Stats) -> tuple[Array, Array]:
    return stats.zero.astype(np.float32, copy=False), stats.first.astype(np.float32, copy=False).reshape(len(stats), -1)


@kernel
def _solve(triangles: Array, vectors: Array) -> float:
    """(I + A)x = b in place, for packed positive semidefinite A, by symmetric elimination from the last row up."""
    rank = vectors.shape[1]
    for index in range(len(vectors)):
        packed, x = triangles[index], vectors[index]
        for k in range(rank - 1, -1, -1):
            pivot_row = packed[k * (k + 1) // 2 :]
            pivot_row[k] = 1 + max(pivot_row[k], 0)  # only rounding makes it negative
            for i in range(k):
                row, factor = packed[i * (i + 1) // 2 :], pivot_row[i] / pivot_row[k]
                for column in range(i + 1):
                    row[column] -= factor * pivot_row[column]
                x[i] -= factor * x[k]
        for k in range(rank):
            row, rest = packed[k * (k + 1) // 2 :], x[k]
            for column in range(k):
                rest -= row[column] * x[column]
            x[k] = rest / row[k]
    return 0.0


@kernel
def _pack_moments(covariances: Array, means: Array, triangles: Array) -> float:
    """The lower triangles of E[ww']."""
    for index in range(len(means)):
        mean = means[index]
        for i in range(len(mean)):
            row, packed = covariances[index, i], triangles[index, i * (i + 1) // 2 :]
            for column in range(i + 1):
                packed[column] = row[column] + mean[i] * mean[column]
    return 0.0


def _inverses(matrices: Array, ridge: Array | float) -> tuple[Array, Array]:
    """Of `matrices` + ridge x I, which it changes; and their log determinants."""
    np.einsum("nii->ni", matrices)[:] += ridge
    return inverses(matrices)


def m_step(sums: Expectations, mixtures: slice) -> Array:
    """New loadings of some mixtures, rescaled so that the factors keep unit covariance (minimum divergence)."""
    rank = sums.cross.shape[1]
    weighted = _unpack(sums.weighted[mixtures], rank).astype(np.float64)
    # The ridge is of the size of float32 rounding; it keeps empty Gaussians solvable.
    ridge = 1e-6 * weighted.diagonal(axis1=1, axis2=2).max(axis=1) + 1e-6
    rescale = np.linalg.cholesky(_unpack(sums.second, rank)[0].astype(np.float64) / sums.totals[0, 0])
    cross = sums.cross.reshape(len(sums.weighted), -1, rank)[mixtures]
    return (cross @ _inverses(weighted, ridge[:, None])[0] @ rescale).astype(np.float32)


def covariance_times(stats: Stats, basis: Array, weights: Array) -> Terms:
    """These recordings' share of (supervector scatter) x basis: one power step of the PCA start."""
    scale = np.sqrt(weights * len(weights)) / (stats.zero + PCA_RELEVANCE)
    vectors = (stats.first * scale[..., None].astype(np.float32)).astype(np.float32, copy=False).reshape(len(stats), -1)
    return [(vectors, vectors @ basis)]


def principal_axes(product: Array, spread: Spread = map) -> tuple[Array, Array]:
    """An orthonormal basis of the columns, and its singular values. Axes that the data lack are zero."""

    def gram(part: Array) -> Array:
        return (exact := part.astype(np.float64)).T @ exact

    parts = np.array_split(product, -(-product.size // MATRIX_VALUES))  # each is in float64 for a moment
    squares, rotation = np.linalg.eigh(sum(spread(gram, parts)))
    values, rotation = np.sqrt(np.maximum(squares[::-1], 0)), rotation[:, ::-1]
    present = values > 1e-5 * values[0]
    rotation = rotation * (present / np.where(present, values, 1))
    return np.concatenate(list(spread(lambda part: (part @ rotation).astype(np.float32), parts))), values * present


def pca_start(axes: Array, scatter: Array, count: int, weights: Array) -> Array:
    loadings = (axes * np.sqrt(scatter / count).astype(np.float32)).reshape(len(weights), -1, len(scatter))
    loadings /= np.sqrt(np.maximum(weights * len(weights), 0.01))[:, None, None]
    return loadings
