"""Rows that belong to groups, such as the recordings of each speaker."""

from collections.abc import Sequence

import numpy as np

from emofactor.util.arrays import Array


def numbered(names: Array | Sequence[str]) -> Array:
    """A number from 0 for each row; rows of one name have one number."""
    return np.unique(names, return_inverse=True)[1]


def group_sums(values: Array, groups: Array) -> Array:
    """(row, ...) -> (group, ...)"""
    columns = values.reshape(len(values), -1).T
    return np.column_stack([np.bincount(groups, column) for column in columns]).reshape(-1, *values.shape[1:])
