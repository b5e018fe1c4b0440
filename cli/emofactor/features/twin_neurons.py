"""Merging a feed-forward layer's twin neurons. In Whisper small's first layers, a third are copies of a few."""

from typing import NamedTuple

import numpy as np

from emofactor.util.arrays import Array

TWIN_DISTANCE = 0.05  # between two neurons' input weights, as a share of the length of a strong neuron's
MOST_TWINS = 16  # a larger group's summed output weights would take most of the 8-bit range from the other neurons
WIDTH_MULTIPLE = 16  # 8-bit products are fastest at multiples of this width


class FeedForward(NamedTuple):
    inward: Array  # (neuron, unit)
    bias: Array  # (neuron,)
    outward: Array  # (unit, neuron)


def merged(layer: FeedForward) -> FeedForward:
    """Each group of twins becomes one neuron, with the mean of their inputs and the sum of their outputs."""
    inputs = np.column_stack([layer.inward, layer.bias]).astype(np.float64)
    groups = _twin_groups(inputs)
    idle_neurons = -len(groups) % WIDTH_MULTIPLE
    padding = (0, idle_neurons), (0, 0)
    means = np.pad([inputs[twins].mean(axis=0) for twins in groups], padding).astype(np.float32)
    sums = np.pad([layer.outward[:, twins].sum(axis=1) for twins in groups], padding)
    return FeedForward(inward=means[:, :-1], bias=means[:, -1], outward=sums.T)


def _twin_groups(inputs: Array) -> list[Array]:
    """The neurons' numbers, in groups. A neuron without a twin is a group of one."""
    squared_lengths = np.vecdot(inputs, inputs)
    squared_limit = TWIN_DISTANCE**2 * np.quantile(squared_lengths, 0.9)
    ungrouped = np.ones(len(inputs), bool)
    groups = []
    for neuron, products in enumerate(inputs @ inputs.T):
        if ungrouped[neuron]:
            squared_distances = squared_lengths + squared_lengths[neuron] - 2 * products
            twins = np.flatnonzero(ungrouped & (squared_distances <= squared_limit))[:MOST_TWINS]
            groups.append(twins)
            ungrouped[twins] = False
    return groups
