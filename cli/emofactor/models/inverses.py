"""Inverses of many positive definite matrices. LAPACK, called for each, takes half as long again and holds the GIL."""

import numpy as np

from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

DIRECT_SIZE = 32


def inverses(matrices: Array) -> tuple[Array, Array]:
    """And their log determinants."""
    roots = _inverse_roots(matrices)
    return roots.mT @ roots, -2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1, dtype=np.float64)


def _inverse_roots(matrices: Array) -> Array:
    """The inverses of the lower Cholesky factors. Large matrices are halved, so that matrix products do the work."""
    roots, cut = np.zeros_like(matrices), matrices.shape[1] // 2
    if matrices.shape[1] <= DIRECT_SIZE:
        _eliminate(matrices.transpose(1, 2, 0).copy(), side_by_side := roots.transpose(1, 2, 0).copy())
        return np.ascontiguousarray(side_by_side.transpose(2, 0, 1))
    roots[:, :cut, :cut] = first = _inverse_roots(matrices[:, :cut, :cut])
    below = matrices[:, cut:, :cut] @ first.mT
    roots[:, cut:, cut:] = second = _inverse_roots(matrices[:, cut:, cut:] - below @ below.mT.copy())
    roots[:, cut:, :cut] = -second @ (below @ first)
    return roots


@kernel
def _eliminate(matrices: Array, roots: Array) -> float:
    """Both are (row, column, matrix). The steps that clear the matrices below their diagonals make the roots."""
    size, _, count = matrices.shape
    for k in range(size):
        for n in range(count):
            scale = 1 / np.sqrt(matrices[k, k, n])
            roots[k, k, n] = scale
        for row in range(k + 1, size):
            for n in range(count):
                matrices[row, k, n] *= roots[k, k, n]
        for column in range(k):
            for n in range(count):
                roots[k, column, n] *= roots[k, k, n]
        for row in range(k + 1, size):
            for column in range(k + 1):
                for n in range(count):
                    roots[row, column, n] -= matrices[row, k, n] * roots[k, column, n]
            for column in range(k + 1, row + 1):
                for n in range(count):
                    matrices[row, column, n] -= matrices[row, k, n] * matrices[column, k, n]
    return 0.0
