"""Ridge regression whose outputs ignore known differences.

    minimise   sum_i w_i |y_i - W x_i - b|^2  +  sum_j v_j |W d_j|^2  +  penalty * columns * |W|^2

The middle term adds the covariance of the differences d_j to the Gram matrix. They need no labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emofactor.models import ridge
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array


class Nuisance(NamedTuple):
    differences: Array  # (row, column): d
    weights: Array  # (row,): v


def solve_despite(
    vectors: Array, targets: Array, weights: Array, nuisances: Sequence[Nuisance], penalty: float
) -> Linear:
    """`vectors` are standardised, and their `weights` sum to 1.

    Each difference becomes one more row: the mean vector plus the difference, with the mean target.
    """
    centre = weights.astype(vectors.dtype) @ vectors
    mean_target = weights @ targets
    present = [own for own in nuisances if own.weights.any()]
    design = np.concatenate([vectors - centre, *(own.differences for own in present)])
    design[len(vectors) :: 2] *= -1  # or the regression's bias would explain the mean difference away
    all_weights = np.concatenate([weights, *(own.weights for own in present)])
    all_targets = np.zeros((len(design), targets.shape[1]))
    all_targets[: len(vectors)] = targets - mean_target
    scaled_penalty = penalty * len(design) / all_weights.sum()  # the solver scales the weights to a mean of 1
    solution = ridge.solve(design, all_targets, all_weights, scaled_penalty, design.shape[1]).weights
    return Linear(solution, mean_target - centre @ solution)
