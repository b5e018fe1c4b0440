"""The input of w2v-BERT 2.0: Kaldi's mel bands, each standardised over the window, two frames to a row."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.util.arrays import Array

FRAME = 400
HOP = 160
FFT_SIZE = 512
STACKED_FRAMES = 2
PREEMPHASIS = 0.97
LOWEST_HZ = 20
FULL_SCALE = 2**15  # it was trained on 16-bit samples
LEAST_POWER = np.finfo(np.float32).eps


def stacked_log_mel(signal: Array, width: int) -> Array:
    """(value, row), with `width` values in each row."""
    frames = FULL_SCALE * sliding_window_view(signal.astype(np.float32), FRAME)[::HOP]
    frames -= frames.mean(axis=1, keepdims=True)
    frames -= PREEMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
    povey_window = (np.hanning(FRAME) ** 0.85).astype(np.float32)
    spectra = np.fft.rfft(frames * povey_window, FFT_SIZE)
    power = spectra.real**2 + spectra.imag**2
    levels = np.log(np.maximum(power @ _mel_filters(width // STACKED_FRAMES).T, LEAST_POWER))
    levels = (levels - levels.mean(axis=0)) / np.sqrt(levels.var(axis=0, ddof=1) + 1e-7)
    whole_rows = len(levels) // STACKED_FRAMES
    return levels[: whole_rows * STACKED_FRAMES].reshape(whole_rows, width).T


@cache
def _mel_filters(bands: int) -> Array:
    """Triangles of height 1 on the mel scale."""
    edges = np.linspace(_mel(LOWEST_HZ), _mel(RATE / 2), bands + 2)
    mels = _mel(np.fft.rfftfreq(FFT_SIZE, 1 / RATE))
    return np.array([np.interp(mels, corners, [0, 1, 0]) for corners in sliding_window_view(edges, 3)], np.float32)


def _mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)
