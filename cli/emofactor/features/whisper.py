"""The input of Whisper's encoder."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.util.arrays import Array

FRAME = 400
HOP = 160
RANGE_DECADES = 8  # quieter levels are raised to this far below the loudest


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
