"""pyannote's segmentation network 3.0 (Plaquet and Bredin, 2023): who speaks when, within ten seconds."""

import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emofactor.audio import RATE
from emofactor.store.hub import Repository
from emofactor.store.weights import checked_weights, weights_digest
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.networks import open_session
from emofactor.util.resources import weights_folder

REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
REVISION = "733a93b6473d019a773298e08cefa686894b1854"
DIGEST = "0f89a44844c68a9d2e41478bd37c4d43"  # of FILE at that revision
FOLDER = "pyannote-segmentation-3.0"
FILE = "onnx/model.onnx"
WINDOW = 10 * RATE
STEP = 270  # samples from one frame to the next
FIELD = 991  # samples that a frame covers
# (class, speaker): nobody, one of three speakers, or two of them
SPEAKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_LOADING = threading.Lock()


class Segmentation(NamedTuple):
    classes: Array  # (frame, class) probabilities

    @property
    def centres(self) -> Array:
        """Of the frames, in samples."""
        return np.arange(len(self.classes)) * STEP + FIELD // 2

    @property
    def speech(self) -> Array:
        return 1 - self.classes[:, 0]

    @property
    def speakers(self) -> Array:
        """(frame, speaker). The numbering holds within one window only."""
        return self.classes @ SPEAKERS

    @property
    def overlap(self) -> Array:
        return self.classes[:, SPEAKERS.sum(axis=1) > 1].sum(axis=1)


def segment(window: Array) -> Segmentation:
    """`window` is 0.2 to 10 s at 16 kHz. Threads may call this at the same time."""
    with _LOADING:
        session = _session(weights_folder())
    (log_probabilities,) = session.run(None, {"input_values": np.asarray(window, np.float32)[None, None]})
    return Segmentation(np.exp(log_probabilities[0]))


def fetch() -> Path:
    """The network's checked file. While it is there and sound, no connection is made."""
    return checked_weights(weights_folder() / FOLDER / FILE, _download, DIGEST)


def _download() -> bytes:
    repository = Repository("the speech detector", REPOSITORY, REVISION, needed=(FILE,))
    content = repository.content(FILE)
    if weights_digest(content) != DIGEST:
        raise UserError(f"the speech detector's weights arrived damaged. {repository.damage_advice(FILE)}")
    return content


@cache
def _session(weights: Path) -> Any:
    """One for each weights folder."""
    return open_session(fetch())
