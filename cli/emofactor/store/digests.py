"""Digests of arrays, in memory or in an HDF5 file. Compressing or rechunking a file does not change them."""

from typing import Any

import h5py
import numpy as np
from xxhash import xxh3_128

from emofactor.store.hdf5 import member, values
from emofactor.util.arrays import Array, Tree
from emofactor.util.fingerprint import fingerprint

HASHED_BYTES = 1 << 22  # how much of a file's array is read at a time


class ArrayHasher:
    """Hashes an array of numbers that comes a few rows at a time."""

    def __init__(self) -> None:
        self._hasher = xxh3_128()

    def update(self, rows: Array) -> None:
        self._hasher.update(np.ascontiguousarray(rows).ravel().view(np.uint8).data)

    def digest(self, whole: Array | h5py.Dataset) -> str:
        """`whole` gives the type and the shape."""
        return f"{whole.dtype.str} {whole.shape} {self._hasher.hexdigest()}"


def tree_digest(tree: Tree | h5py.Group, known: dict[str, str] | None = None) -> str:
    """Members whose digests are `known` are not read."""
    digests = dict(known or {})
    for name in set(tree) - set(digests):
        node = member(tree, name) if isinstance(tree, h5py.Group) else tree[name]
        digests[name] = tree_digest(node) if isinstance(node, dict | h5py.Group) else array_digest(node)
    return fingerprint(digests)


def array_digest(node: Any) -> str:
    stored = isinstance(node, h5py.Dataset)
    array = node if stored else np.asarray(node)
    if array.dtype.kind in "OSU":
        text = values(array) if stored else array
        return fingerprint(np.asarray(text).tolist())
    hasher = ArrayHasher()
    if array.nbytes <= HASHED_BYTES or not array.ndim:
        hasher.update(array[()])
    else:
        step = max(1, len(array) * HASHED_BYTES // array.nbytes)
        for start in range(0, len(array), step):
            hasher.update(array[start : start + step])
    return hasher.digest(array)
