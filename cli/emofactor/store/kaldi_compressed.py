"""Kaldi's compressed matrices, which its feature scripts write by default."""

import struct
from typing import BinaryIO

import numpy as np

from emofactor.util.arrays import Array

HEADER = struct.Struct("<ffii")  # the least value, the range, rows, columns
BY_COLUMN = b"CM"
EVEN_CODES = {b"CM2": "<u2", b"CM3": "u1"}  # row by row, in even steps over the range
TOKENS = (BY_COLUMN, *EVEN_CODES)
QUANTILE_CODES = (0, 64, 192, 255)  # the bytes that stand for a column's least value, quartiles and greatest value


def read(ark: BinaryIO, token: bytes, file_size: int) -> Array:
    """From just after the token."""
    least, extent, rows, columns = HEADER.unpack(ark.read(HEADER.size))
    if min(rows, columns) < 1 or rows * columns > file_size:
        raise ValueError(f"an entry has the size {(rows, columns)}")

    def codes(dtype: str, *shape: int) -> Array:
        return np.frombuffer(ark.read(np.dtype(dtype).itemsize * shape[0] * shape[1]), dtype).reshape(shape)

    def in_range(steps: Array) -> Array:
        return least + extent * (steps / np.iinfo(steps.dtype).max)

    if token in EVEN_CODES:
        return in_range(codes(EVEN_CODES[token], rows, columns)).astype(np.float32)
    quantiles = in_range(codes("<u2", columns, len(QUANTILE_CODES)))
    by_column = zip(codes("u1", columns, rows), quantiles, strict=True)
    return np.stack([np.interp(column, QUANTILE_CODES, own) for column, own in by_column], axis=1, dtype=np.float32)
