"""Weighted ridge regression: from a Gram matrix, or by conjugate gradients for data that need not fit in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError

MAX_DIRECT = 4_000  # the side of the largest Gram matrix
SKETCH_RANK, TOLERANCE, MAX_PASSES = 256, 1e-4, 1_000


@dataclass(frozen=True)
class Streamed:
    """A matrix that is read anew on each pass, as (row numbers, rows)."""

    shape: tuple[int, int]
    blocks: Callable[[], Iterable[tuple[Array | slice, Array]]]


@dataclass(frozen=True)
class Shared:
    """Vectors whose Gram matrix serves every fit on some of their rows."""

    vectors: Array

    @cached_property
    def gram(self) -> Array:
        return self.vectors @ self.vectors.T


@dataclass(frozen=True)
class Subset:
    whole: Shared
    rows: Array


Design = Array | Streamed | Subset


def solve(vectors: Design, targets: Array, weights: Array, penalty: float) -> Tree:
    """`penalty` is relative to a vector's mean squared length, so that one setting serves every front end."""
    weights, penalty = (weights / weights[weights > 0].mean()).astype(np.float32), max(penalty, 1e-4)
    prior = np.average(targets, 0, weights)
    targets = (targets - prior).astype(np.float32)
    if isinstance(vectors, Subset) and len(vectors.whole.vectors) > min(MAX_DIRECT, vectors.whole.vectors.shape[1]):
        whole_set = len(vectors.rows) == len(vectors.whole.vectors)
        vectors = vectors.whole.vectors if whole_set else vectors.whole.vectors[vectors.rows]
    if isinstance(vectors, Subset):
        centre, solution = _from_gram(vectors, targets, weights, penalty)
    elif isinstance(vectors, Streamed):
        centre, solution = _iterative(vectors, targets, weights, penalty)
    elif min(vectors.shape) > MAX_DIRECT:
        whole = [(slice(None), vectors)]
        centre, solution = _iterative(Streamed(vectors.shape, lambda: whole), targets, weights, penalty)
    else:
        centre, solution = _direct(vectors, targets, weights, penalty)
    return {"weights": solution, "bias": prior.astype(solution.dtype) - centre @ solution}


def _direct(vectors: Array, targets: Array, weights: Array, penalty: float) -> tuple[Array, Array]:
    centre, roots = weights @ vectors / weights.sum(), np.sqrt(weights)[:, None]
    design, targets = vectors - centre, roots * targets
    design *= roots
    if design.shape[1] <= len(design):
        return centre, _penalised(design.T @ design, design.T @ targets, penalty / weights.sum())
    return centre, (_penalised(design @ design.T, targets, penalty / weights.sum()).T @ design).T


def _from_gram(subset: Subset, targets: Array, weights: Array, penalty: float) -> tuple[Array, Array]:
    """The products are centred and weighted, not the vectors. That needs vectors whose mean is near 0."""
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    gram = subset.whole.gram.take(subset.rows, axis=0).take(subset.rows, axis=1)
    gram -= shares @ gram
    gram -= (gram @ shares)[:, None]
    gram *= roots
    gram *= roots.T
    duals = roots * _penalised(gram, roots * targets, penalty / weights.sum())
    mixes = np.zeros((1 + targets.shape[1], len(subset.whole.vectors)), subset.whole.vectors.dtype)
    mixes[:, subset.rows] = np.vstack([shares, (duals - np.outer(shares, duals.sum(axis=0))).T])
    mixed = mixes @ subset.whole.vectors
    return mixed[0], mixed[1:].T


def _penalised(gram: Array, right: Array, share: float) -> Array:
    """Solves (gram + share x trace x I) x = right, and uses up `gram`."""
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices_from(gram)] += share * np.trace(gram, dtype=np.float64) + 1e-9
    return cho_solve(cho_factor(gram.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def _iterative(vectors: Streamed, targets: Array, weights: Array, penalty: float) -> tuple[Array, Array]:
    """With a randomised Nyström preconditioner (Frangella, Tropp and Udell, SIMAX 2023)."""
    from scipy.sparse.linalg import LinearOperator, cg

    count, width = weights.sum(dtype=np.float64), vectors.shape[1]
    sums, squares = np.zeros((1 + targets.shape[1], width)), 0.0
    for rows, block in vectors.blocks():
        sums += np.c_[weights[rows], weights[rows, None] * targets[rows]].T @ block
        squares += float(weights[rows] @ np.vecdot(block, block))
    centre, right = (sums[0] / count).astype(np.float32), sums[1:]
    penalty = penalty * max(squares / count - centre @ centre, 0) + 1e-9

    def scatter_times(directions: Array) -> Array:
        """(direction, column)"""
        directions, total = directions.astype(np.float32), np.zeros(directions.shape)
        for rows, block in vectors.blocks():
            along = (block @ directions.T - directions @ centre) * weights[rows, None]
            total += along.T @ block - np.outer(along.sum(axis=0), centre)
        return total

    probes = np.random.default_rng(0).standard_normal((min(SKETCH_RANK, width), width))
    sketch = scatter_times(probes)
    strengths, mixes = np.linalg.eigh(sketch @ probes.T)
    present = strengths > 1e-6 * strengths[-1]
    root = (mixes[:, present] / np.sqrt(strengths[present])).T @ sketch  # root' root is near the scatter
    values, turns = np.linalg.eigh(root @ root.T)
    axes, damping = turns.T @ root / np.sqrt(values)[:, None], (values[:1] + penalty) / (values + penalty) - 1

    def operator(times: Callable[[Array], Array]) -> LinearOperator:
        return LinearOperator((right.size, right.size), lambda flat: times(flat.reshape(right.shape)), dtype=float)

    solution, unfinished = cg(
        operator(lambda x: scatter_times(x) + penalty * x),
        right.ravel(),
        rtol=TOLERANCE,
        maxiter=MAX_PASSES,
        M=operator(lambda x: x + (x @ axes.T * damping) @ axes),
    )
    if unfinished:
        raise UserError(f"ridge regression did not converge in {MAX_PASSES} passes; raise the back end's penalty")
    return centre, solution.reshape(right.shape).T.astype(np.float32)
