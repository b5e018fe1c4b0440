"""Whisper's encoder on onnxruntime."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

FRAME, HOP = 400, 160
RANGE_DECADES = 8
CUDA = "CUDAExecutionProvider"


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


class Whisper:
    """Each window runs alone and unpadded, so its result depends on no other. Threads may share one instance."""

    batch_seconds = 0

    def __init__(self, graph: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the jobs are the threads
        options.enable_mem_pattern = False  # it would keep a plan for every length
        options.log_severity_level = 3
        try:
            self.session = onnxruntime.InferenceSession(graph, options, [CUDA] * has_cuda() + ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise UserError(
                f"the encoder {graph} cannot be loaded; remove it, and it is made again: {error}"
            ) from error
        self.bands = self.session.get_inputs()[0].shape[1]

    def layers(self, window: Array) -> list[Array]:
        """The first layer's input and each layer's output, normalised in each frame: (frame, unit)."""
        return [frames[0] for frames in self.session.run(None, {"mel": log_mel(window, self.bands)[None]})]

    def moments(self, windows: list[Array]) -> Array:
        return np.array([np.stack([_moments(frames) for frames in self.layers(window)], 1) for window in windows])


def _moments(frames: Array) -> Array:
    return np.stack([np.full_like(frames[0], len(frames)), frames.sum(axis=0), np.einsum("tu,tu->u", frames, frames)])


def log_mel(signal: Array, bands: int) -> Array:
    """Whisper's input, (band, frame)."""
    frames = sliding_window_view(np.pad(signal, FRAME // 2, "reflect"), FRAME)[::HOP][:-1]
    spectra = np.fft.rfft(frames.astype(np.float32) * np.hanning(FRAME + 1)[:-1].astype(np.float32))
    levels = np.log10(np.maximum(_mel_filters(bands) @ (spectra.real**2 + spectra.imag**2).T, 1e-10))
    return np.maximum(levels, levels.max() - RANGE_DECADES) / 4 + 1


@cache
def _mel_filters(bands: int) -> Array:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mel at 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    hz = np.fft.rfftfreq(FRAME, 1 / RATE)
    triangles = [np.interp(hz, corners, [0, 2 / np.ptp(corners), 0]) for corners in sliding_window_view(edges, 3)]
    return np.array(triangles, np.float32)
