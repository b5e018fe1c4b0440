"""The short vector that tells speakers apart, from the early layers of the default encoder.

utils/fit_voices.py fits the projection.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from emofactor.features.encoder import Encoder
from emofactor.features.encoder_source import SMALL
from emofactor.store import archive
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.resources import PACKAGE

ENCODER = Encoder(type="encoder", **SMALL._asdict())
PROJECTION = PACKAGE / "packaged" / "voices.h5"
LAYERS = 4
UNITS = 768
# The means of those layers and of their input. The encoder's vector is (layer, mean or deviation, unit).
COLUMNS = np.arange((LAYERS + 1) * 2 * UNITS).reshape(-1, 2, UNITS)[:, 0].ravel()


@dataclass(frozen=True)
class Projection:
    mean: Array
    matrix: Array


def encoder_part(system: System) -> int | None:
    """Which of its parts gives the vector that `speaker_embedding` takes."""
    return next((index for index, part in enumerate(system.parts) if part.front_end == ENCODER), None)


def speaker_embedding(vector: Array) -> Array:
    """From the encoder's vector of some speech."""
    projection = _projection()
    return unit((vector[COLUMNS] - projection.mean) @ projection.matrix)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@cache
def _projection() -> Projection:
    _, tree = archive.read(PROJECTION, "voices")
    return Projection(tree["mean"].astype(np.float32), tree["matrix"].astype(np.float32))
