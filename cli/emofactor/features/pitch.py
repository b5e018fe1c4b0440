"""Pitch and voicing: normalised autocorrelation (Boersma, 1993), tracked by dynamic programming."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.audio.clean import resample
from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

PITCH_RATE = 8_000
WIDTH, HOP, FFT_SIZE = 360, 80, 512
SHORTEST_LAG, LONGEST_LAG = 12, 134  # 667 to 60 Hz
CANDIDATES = 6
VOICING_THRESHOLD = 0.45
SILENCE_BELOW_PEAK = 0.03
OCTAVE_COST, JUMP_COST, SWITCH_COST = 0.02, 0.5, 0.2
WINDOW = np.hanning(WIDTH + 2)[1:-1].astype(np.float32)
WINDOW_CORRELATION = np.correlate(WINDOW, WINDOW, "full")[WIDTH - 1 :][: LONGEST_LAG + 2] / (WINDOW @ WINDOW)


def track(signal: Array, count: int) -> tuple[Array, Array]:
    """Pitch in Hz (0 where unvoiced) and periodicity in [0, 1], for `count` frames centred like 25 ms frames."""
    lead = (WIDTH - 200) // 2
    padded = np.zeros(count * HOP + WIDTH, np.float32)
    narrow = resample(signal, RATE, PITCH_RATE)[: len(padded) - lead]
    padded[lead : lead + len(narrow)] = narrow
    frames = sliding_window_view(padded, WIDTH)[::HOP][:count]
    spectra = scipy.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * WINDOW, FFT_SIZE)
    correlation = scipy.fft.irfft(spectra.real**2 + spectra.imag**2)[:, : LONGEST_LAG + 2]
    amplitude = np.sqrt(correlation[:, 0]) + 1e-9
    normalised = correlation / (amplitude[:, None] ** 2 * WINDOW_CORRELATION)
    lags, strengths = np.full((count, CANDIDATES), float(LONGEST_LAG)), np.full((count, CANDIDATES), -1.0)
    _candidates(normalised, lags, strengths)
    strengths[:, 0] = VOICING_THRESHOLD + np.maximum(0, 2 - 2 * amplitude / (SILENCE_BELOW_PEAK * amplitude.max()))
    path = np.zeros(count, np.int64)
    _best_path(np.log2(lags), strengths.copy(), np.zeros(lags.shape, np.int64), path)
    chosen = np.arange(count), path
    periodicity = np.where(path > 0, strengths[chosen], strengths[:, 1:].max(axis=1))
    return np.where(path > 0, PITCH_RATE / lags[chosen], 0), np.clip(periodicity, 0, 1)


@kernel
def _candidates(correlation: Array, lags: Array, strengths: Array) -> float:
    """The strongest peaks of each frame, interpolated. Column 0 is kept for 'unvoiced'."""
    for t in range(len(correlation)):
        for lag in range(SHORTEST_LAG, LONGEST_LAG + 1):
            left, centre, right = correlation[t, lag - 1], correlation[t, lag], correlation[t, lag + 1]
            if centre > left and centre >= right and centre > 0:
                offset = 0.5 * (right - left) / ((centre - left) + (centre - right))
                height = min(1.0, centre + 0.25 * (right - left) * offset) - OCTAVE_COST * np.log2(lag / SHORTEST_LAG)
                weakest = 1
                for slot in range(2, CANDIDATES):
                    if strengths[t, slot] < strengths[t, weakest]:
                        weakest = slot
                if height > strengths[t, weakest]:
                    lags[t, weakest], strengths[t, weakest] = lag + offset, height
    return 0.0


@kernel
def _best_path(octaves: Array, totals: Array, came_from: Array, path: Array) -> float:
    """Viterbi. `totals` comes in as the candidates' strengths."""
    for t in range(1, len(totals)):
        for now in range(CANDIDATES):
            best = -1e30
            for before in range(CANDIDATES):
                if now and before:
                    cost = JUMP_COST * abs(octaves[t, now] - octaves[t - 1, before])
                else:
                    cost = SWITCH_COST if now or before else 0.0
                if totals[t - 1, before] - cost > best:
                    best, came_from[t, now] = totals[t - 1, before] - cost, before
            totals[t, now] += best
    for slot in range(CANDIDATES):
        if totals[-1, slot] > totals[-1, path[-1]]:
            path[-1] = slot
    for t in range(len(totals) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return totals[-1, path[-1]]
