"""Whisper's encoder on onnxruntime."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.util.arrays import Array
from emofactor.util.networks import has_cuda, open_session

FRAME = 400
HOP = 160
RANGE_DECADES = 8  # quieter levels are raised to this far below the loudest


class Whisper:
    """Each window runs alone and unpadded, so its result depends on no other. Threads may share one instance."""

    batch_seconds = 0

    def __init__(self, graph: Path) -> None:
        self.session = open_session(graph, cuda=has_cuda(), plan_memory=False)  # windows have any length
        self.bands = self.session.get_inputs()[0].shape[1]

    def layers(self, window: Array) -> list[Array]:
        """The first layer's input and each layer's output, normalised in each frame: (frame, unit)."""
        return [frames[0] for frames in self.session.run(None, {"mel": log_mel(window, self.bands)[None]})]

    def moments(self, windows: list[Array]) -> Array:
        """Count, sum and sum of squares over time of each normalised layer: (window, 3, layer, unit)."""
        by_window = []
        for window in windows:
            by_layer = [_moments(frames) for frames in self.layers(window)]
            by_window.append(np.stack(by_layer, axis=1))
        return np.array(by_window)


def _moments(frames: Array) -> Array:
    count = np.full_like(frames[0], len(frames))
    squares = np.einsum("tu,tu->u", frames, frames)
    return np.stack([count, frames.sum(axis=0), squares])


def log_mel(signal: Array, bands: int) -> Array:
    """Whisper's input, (band, frame)."""
    padded = np.pad(signal, FRAME // 2, "reflect")
    frames = sliding_window_view(padded, FRAME)[::HOP][:-1]
    hann = np.hanning(FRAME + 1)[:-1].astype(np.float32)
    spectra = np.fft.rfft(frames.astype(np.float32) * hann)
    power = spectra.real**2 + spectra.imag**2
    levels = np.log10(np.maximum(_mel_filters(bands) @ power.T, 1e-10))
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
