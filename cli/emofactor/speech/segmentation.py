"""pyannote's segmentation network 3.0 (Plaquet and Bredin, 2023): who speaks when, within ten seconds."""

import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emofactor.audio import RATE
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.resources import weights_folder

REPOSITORY, REVISION = "onnx-community/pyannote-segmentation-3.0", "733a93b6473d019a773298e08cefa686894b1854"
FOLDER, FILE = "pyannote-segmentation-3.0", "onnx/model.onnx"
WINDOW = 10 * RATE
STEP, FIELD = 270, 991  # a frame's distance from the last, and its width, in samples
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
    """The network's file. Once it is there, no connection is made."""
    folder = weights_folder() / FOLDER
    if not (folder / FILE).is_file():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(REPOSITORY, FILE, revision=REVISION, local_dir=folder)
        except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
            raise UserError(
                f"the speech detector is not in {folder.parent}, and cannot be fetched there from huggingface.co"
                f" ({type(error).__name__}); run 'emofactor fetch FOLDER' on a machine with a network,"
                " copy FOLDER here, and set EMOFACTOR_WEIGHTS to it"
            ) from error
    return folder / FILE


@cache
def _session(weights: Path) -> Any:
    import onnxruntime

    path, options = fetch(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # the jobs are the threads
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions have no common base
        raise UserError(f"the speech detector {path} is damaged; delete it and run 'emofactor fetch'") from error
