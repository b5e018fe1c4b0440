"""Merging a feed-forward layer's twin neurons. In Whisper small's first layers, a third are copies of a few."""

import numpy as np

from emofactor.util.arrays import Array

TWIN_DISTANCE = 0.05  # between two neurons' input weights, as a share of a strong neuron's
MOST_TWINS = 16  # the output weights of more would add up to values that leave the others few of their 8 bits
MULTIPLE = 16  # of the width that the 8-bit product likes


def merged(inward: Array, bias: Array, outward: Array) -> tuple[Array, Array, Array]:
    """(neuron, unit), (neuron,) and (unit, neuron). Twins take their mean input, and the sum of their outputs."""
    rows = np.column_stack([inward, bias]).astype(np.float64)
    squares = np.vecdot(rows, rows)
    reach = TWIN_DISTANCE**2 * np.quantile(squares, 0.9)
    free, groups = np.ones(len(rows), bool), []
    for neuron, products in enumerate(rows @ rows.T):
        if free[neuron]:
            twins = np.flatnonzero(free & (squares + squares[neuron] - 2 * products <= reach))[:MOST_TWINS]
            groups.append(twins)
            free[twins] = False
    idle = (0, -len(groups) % MULTIPLE), (0, 0)
    means = np.pad([rows[twins].mean(axis=0) for twins in groups], idle).astype(np.float32)
    sums = np.pad([outward[:, twins].sum(axis=1) for twins in groups], idle)
    return means[:, :-1], means[:, -1], sums.T
