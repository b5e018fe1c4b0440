"""Finding speech: it rises and falls in the speech band, which silence, hum and steady noise do not."""

from collections.abc import Iterator

import numpy as np

from emofactor.arrays import Array
from emofactor.audio import RATE
from emofactor.audio.clean import runs
from emofactor.features.spectra import FFT_SIZE, HOP, frames_of, power_blocks

BAND = slice(200 * FFT_SIZE // RATE, 3_800 * FFT_SIZE // RATE)
MIN_SWING_DB = 5.0
TONE_BINS, TONE_SHARE = 8, 0.985
# In frames of 10 ms:
SMOOTHING, FLOOR_SPAN = 7, 150
MIN_SPEECH, MAX_PAUSE, MARGIN, MAX_STRETCH = 25, 50, 25, 800


def _analyse(signal: Array) -> tuple[Array, Array]:
    """The smoothed level in dB of the speech band by frame, and its mean spectrum."""
    energies, spectrum = [], np.zeros(BAND.stop - BAND.start)
    for _, power in power_blocks(frames_of(signal, FFT_SIZE, 0.97)):
        energies.append(power[:, BAND].sum(axis=1))
        spectrum += power[:, BAND].sum(axis=0)
    energy = np.convolve(np.pad(np.concatenate(energies), SMOOTHING // 2, "reflect"), np.ones(SMOOTHING), "valid")
    return 10 * np.log10(energy + 1e-20), spectrum


def is_speech(signal: Array) -> bool:
    """Whether a conditioned signal could hold speech. Beeps swing too, but in a few bins."""
    level, spectrum = _analyse(signal)
    quiet, loud = np.percentile(level, [10, 97])
    return bool(loud - quiet >= MIN_SWING_DB and np.sort(spectrum)[-TONE_BINS:].sum() < TONE_SHARE * spectrum.sum())


def speech_ranges(signal: Array) -> list[tuple[int, int]]:
    """Sample ranges that stand out from the local noise floor, joined over pauses and cut to a bounded length."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    level, _ = _analyse(signal)
    floor = maximum_filter1d(minimum_filter1d(level, FLOOR_SPAN), FLOOR_SPAN)  # follows any sound that lasts
    active = (level > floor + MIN_SWING_DB + 1) & (level > maximum_filter1d(level, 2 * FLOOR_SPAN) - 35)
    joined: list[list[int]] = []
    for start, end in zip(*runs(active), strict=True):
        if joined and start - joined[-1][1] <= MAX_PAUSE:
            joined[-1][1] = end
        else:
            joined.append([start, end])
    spans = [(max(0, start - MARGIN), end + MARGIN) for start, end in joined if active[start:end].sum() >= MIN_SPEECH]
    return [(start * HOP, min(end * HOP, len(signal))) for span in spans for start, end in _cut(*span, level)]


def _cut(start: int, end: int, level: Array) -> Iterator[tuple[int, int]]:
    while end - start > MAX_STRETCH:
        earliest = start + MAX_STRETCH // 3
        cut = earliest + int(level[earliest : min(start + MAX_STRETCH, end - MAX_STRETCH // 3)].argmin())
        yield start, cut
        start = cut
    yield start, end
