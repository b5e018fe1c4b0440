"""Short-time power spectra, framed as python_speech_features frames them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from python_speech_features import get_filterbanks
from scipy import fft

from emofactor.arrays import Array
from emofactor.audio import RATE

HOP = RATE // 100
FFT_SIZE = 512
BLOCK_FRAMES = 128  # a block's spectra stay in the L2 cache
EPSILON = float(np.finfo(float).eps)


def frames_of(signal: Array, width: int, preemphasis: float) -> Array:
    """A (frame, sample) view; the last frame is padded with zeros."""
    count = 1 + max(0, -((width - len(signal)) // HOP))
    padded = np.zeros((count - 1) * HOP + width, np.float32)
    np.multiply(signal[:-1], -preemphasis, out=padded[1 : len(signal)])
    padded[: len(signal)] += signal
    return sliding_window_view(padded, width)[::HOP]


def power_blocks(frames: Array) -> Iterator[tuple[slice, Array]]:
    """Power spectra under a Hamming window, (frame, bin), a block at a time."""
    width = frames.shape[1]
    padded = np.zeros((BLOCK_FRAMES, FFT_SIZE), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        rows = padded[: len(block)]
        rows[:, :width] = block
        rows *= _windows(width)[: len(block)]  # equal shapes: numpy then runs one flat loop
        parts = fft.rfft(rows).view(np.float32).ravel()
        np.square(parts, out=parts)
        yield slice(start, start + len(block)), (parts[::2] + parts[1::2]).reshape(len(block), -1)


@cache
def _windows(width: int) -> Array:
    window = np.pad(np.hamming(width) / np.sqrt(FFT_SIZE), (0, FFT_SIZE - width))
    return np.tile(window.astype(np.float32), (BLOCK_FRAMES, 1))


@cache
def mel_bank(filters: int) -> Array:
    """(bin, filter), with a last column that sums the frame's energy."""
    bank = get_filterbanks(filters, FFT_SIZE, RATE)
    return np.ascontiguousarray(np.vstack([bank, np.ones(bank.shape[1])]).T, np.float32)


@cache
def cosine_basis(filters: int, count: int) -> Array:
    """(filter, cepstrum) for c1 to c`count`."""
    return np.ascontiguousarray(fft.dct(np.eye(filters), norm="ortho")[:, 1 : count + 1], np.float32)
