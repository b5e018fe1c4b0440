"""Weighted ridge regression with an unpenalised bias.

`solve` picks one of three ways to the same answer: from the Gram matrix of the vectors, from part of a Gram matrix that
several fits share, or by conjugate gradients for data that need not fit in memory.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

MAX_DIRECT = 4_000  # the side of the largest Gram matrix
LEAST_PENALTY = 1e-4
SKETCH_RANK = 256
TOLERANCE = 1e-4
MAX_PASSES = 1_000


class Block(NamedTuple):
    rows: Array | slice
    vectors: Array


@dataclass(frozen=True)
class Streamed:
    """A matrix that is read anew on each pass, a block of rows at a time."""

    shape: tuple[int, int]
    blocks: Callable[[], Iterable[Block]]


@dataclass(frozen=True)
class Shared:
    """Vectors whose Gram matrix serves every fit on some of their rows. Their mean must be near 0."""

    vectors: Array

    @cached_property
    def gram(self) -> Array:
        return self.vectors @ self.vectors.T


@dataclass(frozen=True)
class Subset:
    whole: Shared
    rows: Array


Design = Array | Streamed | Subset


@dataclass(frozen=True)
class _Problem:
    targets: Array  # (row, output), centred
    weights: Array  # (row,), with mean 1
    penalty: float
    squared_length: float | None

    def ridge(self, scatter_trace: float) -> float:
        """What is added to the diagonal. `scatter_trace` is the weighted sum of the centred vectors' squares."""
        length = self.squared_length or max(scatter_trace, 0) / self.weights.sum()
        return self.penalty * length + 1e-9


class _Solution(NamedTuple):
    centre: Array  # the weighted mean of the vectors
    weights: Array


def solve(
    vectors: Design, targets: Array, weights: Array, penalty: float, squared_length: float | None = None
) -> Linear:
    """`penalty` is relative to a vector's squared length, so that one setting serves every front end.

    That length is by default the weighted mean over the centred vectors.
    """
    weights = (weights / weights[weights > 0].mean()).astype(np.float32)
    mean_target = np.average(targets, 0, weights)
    problem = _Problem((targets - mean_target).astype(np.float32), weights, max(penalty, LEAST_PENALTY), squared_length)
    solution = _solved(vectors, problem)
    bias = mean_target.astype(solution.weights.dtype) - solution.centre @ solution.weights
    return Linear(solution.weights, bias)


def _solved(vectors: Design, problem: _Problem) -> _Solution:
    if isinstance(vectors, Streamed):
        return _iterative(vectors, problem)
    if isinstance(vectors, Subset):
        whole = vectors.whole.vectors
        if len(whole) <= min(MAX_DIRECT, whole.shape[1]):
            return _from_shared_gram(vectors, problem)
        return _solved(whole if len(vectors.rows) == len(whole) else whole[vectors.rows], problem)
    if min(vectors.shape) > MAX_DIRECT:
        blocks = [Block(slice(None), vectors)]
        return _iterative(Streamed(vectors.shape, lambda: blocks), problem)
    return _direct(vectors, problem)


def _direct(vectors: Array, problem: _Problem) -> _Solution:
    """In the primal or the dual form, whichever has the smaller matrix."""
    centre = problem.weights @ vectors / problem.weights.sum()
    roots = np.sqrt(problem.weights)[:, None]
    design = vectors - centre
    design *= roots
    targets = roots * problem.targets
    if design.shape[1] <= len(design):
        return _Solution(centre, _penalised(design.T @ design, design.T @ targets, problem))
    duals = _penalised(design @ design.T, targets, problem)
    return _Solution(centre, (duals.T @ design).T)


def _from_shared_gram(subset: Subset, problem: _Problem) -> _Solution:
    """The dual form. The products are centred and weighted, so the vectors are never copied."""
    shares = problem.weights / problem.weights.sum()
    roots = np.sqrt(problem.weights)[:, None]
    gram = subset.whole.gram.take(subset.rows, axis=0).take(subset.rows, axis=1)
    gram -= shares @ gram
    gram -= (gram @ shares)[:, None]
    gram *= roots
    gram *= roots.T
    duals = roots * _penalised(gram, roots * problem.targets, problem)
    duals -= np.outer(shares, duals.sum(axis=0))  # as if the vectors were centred

    # The centre and the weights are both sums of the vectors, so one product gives them.
    vectors = subset.whole.vectors
    coefficients = np.zeros((1 + duals.shape[1], len(vectors)), vectors.dtype)
    coefficients[:, subset.rows] = np.vstack([shares, duals.T])
    sums = coefficients @ vectors
    return _Solution(centre=sums[0], weights=sums[1:].T)


def _penalised(gram: Array, right: Array, problem: _Problem) -> Array:
    """Solves (gram + ridge I) x = right, and overwrites `gram`."""
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices_from(gram)] += problem.ridge(np.trace(gram, dtype=np.float64))
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)


def _iterative(vectors: Streamed, problem: _Problem) -> _Solution:
    """Preconditioned conjugate gradients on the normal equations. Each step is one pass over the vectors."""
    from scipy.sparse.linalg import LinearOperator, cg

    weights = problem.weights
    count = weights.sum(dtype=np.float64)
    sums = np.zeros((1 + problem.targets.shape[1], vectors.shape[1]))
    squares = 0.0
    for rows, block in vectors.blocks():
        sums += np.c_[weights[rows], weights[rows, None] * problem.targets[rows]].T @ block
        squares += float(weights[rows] @ np.vecdot(block, block))
    centre = (sums[0] / count).astype(np.float32)
    right = sums[1:]  # (output, column)
    ridge = problem.ridge(squares - count * (centre @ centre))

    def scatter_times(directions: Array) -> Array:
        """(direction, column)"""
        directions = directions.astype(np.float32)
        total = np.zeros(directions.shape)
        for rows, block in vectors.blocks():
            along = (block @ directions.T - directions @ centre) * weights[rows, None]
            total += along.T @ block - np.outer(along.sum(axis=0), centre)
        return total

    def operator(times: Callable[[Array], Array]) -> LinearOperator:
        return LinearOperator((right.size, right.size), lambda flat: times(flat.reshape(right.shape)), dtype=float)

    solution, unfinished = cg(
        operator(lambda x: scatter_times(x) + ridge * x),
        right.ravel(),
        rtol=TOLERANCE,
        maxiter=MAX_PASSES,
        M=operator(_preconditioner(scatter_times, vectors.shape[1], ridge)),
    )
    if unfinished:
        raise UserError(f"ridge regression did not converge in {MAX_PASSES} passes; raise the back end's penalty")
    return _Solution(centre, solution.reshape(right.shape).T.astype(np.float32))


def _preconditioner(scatter_times: Callable[[Array], Array], width: int, ridge: float) -> Callable[[Array], Array]:
    """Damps the scatter's strongest axes, as a randomised Nyström sketch finds them (Frangella et al., SIMAX 2023)."""
    probes = np.random.default_rng(0).standard_normal((min(SKETCH_RANK, width), width))
    sketch = scatter_times(probes)
    strengths, mixes = np.linalg.eigh(sketch @ probes.T)
    present = strengths > 1e-6 * strengths[-1]
    root = (mixes[:, present] / np.sqrt(strengths[present])).T @ sketch  # root' root is near the scatter
    values, rotation = np.linalg.eigh(root @ root.T)
    axes = rotation.T @ root / np.sqrt(values)[:, None]
    damping = (values[:1] + ridge) / (values + ridge) - 1
    return lambda x: x + (x @ axes.T * damping) @ axes
