"""Users' own vectors: an HDF5 file with `utterances` (text) and `vectors` (utterance, value)."""

from pathlib import Path

import h5py
import numpy as np

from emofactor.arrays import Array
from emofactor.errors import UserError, raise_all
from emofactor.store.archive import member, open_hdf5, values


def rows_of(path: Path, corpus: str, ids: list[str], elsewhere: set[str]) -> list[int]:
    """Where each utterance is in the file: as corpus/id, or as an id that no corpus `elsewhere` has."""
    with open_hdf5(path) as file:
        if not all(isinstance(file.get(name), h5py.Dataset) for name in ("utterances", "vectors")):
            raise UserError(f"{path} needs the two arrays 'utterances' and 'vectors'")
        names, vectors = member(file, "utterances"), member(file, "vectors")
        if (
            not h5py.check_string_dtype(names.dtype)
            or vectors.dtype.kind not in "fiu"
            or vectors.shape[:-1] != names.shape
            or vectors.ndim != 2
        ):
            raise UserError(f"{path}: 'utterances' must be text, and 'vectors' must have one row of numbers for each")
        rows = {name: row for row, name in enumerate(values(names))}
        if len(rows) < len(names):
            raise UserError(f"{path} lists an utterance twice")
    keys = [f"{corpus}/{name}" if name in elsewhere or name not in rows else name for name in ids]
    raise_all(f"{path} has no vector for", (key for key in keys if key not in rows))
    return [rows[key] for key in keys]


def read(path: Path, rows: list[int]) -> list[Array]:
    with open_hdf5(path) as file:
        vectors = [file["vectors"][row].astype(np.float32) for row in rows]
    raise_all(
        f"{path} holds NaN or infinity",
        (f"row {row}" for row, v in zip(rows, vectors, strict=True) if not np.isfinite(v).all()),
    )
    return vectors
