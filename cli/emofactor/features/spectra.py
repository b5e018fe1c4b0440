"""Short-time power spectra, framed and filtered as in python_speech_features."""

from functools import cache

import numpy as np

from emofactor.audio import RATE
from emofactor.util.arrays import Array

HOP = RATE // 100
FFT_SIZE = 512
BINS = FFT_SIZE // 2 + 1
EPSILON = float(np.finfo(float).eps)


def frame_count(signal: Array, width: int) -> int:
    """The last frame is padded with zeros."""
    return 1 + max(0, -((width - len(signal)) // HOP))


def powers(signal: Array, width: int, preemphasis: float = 0.0, filters: int = 0) -> Array:
    """Under a Hamming window, (bin, frame). With `filters`, the rows are those of the mel bank."""
    from emofactor.features.fft import LANES, band_powers

    if not HOP <= width <= FFT_SIZE or not len(signal):  # kernels check no bounds
        raise ValueError(f"a window of {width} samples does not fit the FFT, or the signal is empty")
    count, bands = frame_count(signal, width), _sparse_bank(filters)
    out = np.empty((len(bands[-1]) - 1, count + -count % LANES), np.float32)
    band_powers(np.ascontiguousarray(signal, np.float32), preemphasis, _window(width, LANES), bands, out)
    return out[:, :count]


@cache
def _window(width: int, multiple: int) -> Array:
    return np.pad(np.hamming(width) / np.sqrt(FFT_SIZE), (0, -width % multiple)).astype(np.float32)


@cache
def mel_bank(filters: int) -> Array:
    """(filter, bin): triangles with their corners on whole bins, and a last row that sums the frame's energy."""
    hertz = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + RATE / 2 / 700), filters + 2) / 2595) - 1)
    corners, bank = ((FFT_SIZE + 1) * hertz / RATE).astype(int), np.zeros((filters + 1, BINS), np.float32)
    for row, low, top, high in zip(bank, corners, corners[1:], corners[2:], strict=False):
        row[low:top] = np.linspace(0, 1, top - low, endpoint=False)
        row[top:high] = np.linspace(1, 0, high - top, endpoint=False)
    bank[-1] = 1
    return bank


@cache
def _sparse_bank(filters: int) -> tuple[Array, Array, Array]:
    bank = mel_bank(filters) if filters else np.eye(BINS, dtype=np.float32)
    rows, bins = bank.nonzero()
    return bank[rows, bins], bins.copy(), np.searchsorted(rows, np.arange(len(bank) + 1))


@cache
def cosine_basis(filters: int, count: int) -> Array:
    """The orthonormal DCT, (filter, cepstrum), for c1 to c`count`."""
    phases = np.pi / filters * np.outer(np.arange(filters) + 0.5, np.arange(1, count + 1))
    return (np.sqrt(2 / filters) * np.cos(phases)).astype(np.float32)
