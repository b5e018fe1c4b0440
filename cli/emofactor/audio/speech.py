"""Finding speech: it rises and falls in the speech band, which silence, hum and steady noise do not."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from emofactor.arrays import Array
from emofactor.audio import RATE
from emofactor.audio.clean import runs
from emofactor.features.spectra import FFT_SIZE, HOP, power_blocks

BAND = slice(200 * FFT_SIZE // RATE, 3_800 * FFT_SIZE // RATE)
MIN_SWING_DB = 5.0
LEAK_CORRELATION = 0.9
TONE_BINS, TONE_SHARE = 8, 0.985
# In frames of 10 ms:
SMOOTHING, FLOOR_SPAN = 7, 150
MIN_SPEECH, MAX_PAUSE, MARGIN, MAX_STRETCH = 25, 50, 25, 800


def holds_speech(signal: Array) -> bool:
    return bool(speech_ranges(signal))


def is_leak(samples: Array, side: int, rate: int) -> bool:
    """Whether a channel only follows a louder one: crosstalk, or mono saved as stereo."""
    hop = rate // 50
    envelopes = samples[: len(samples) // hop * hop].reshape(-1, hop, samples.shape[1]).std(axis=1, dtype=np.float64)
    ranks = [(total, -channel) for channel, total in enumerate(envelopes.sum(axis=0))]
    centred = envelopes - envelopes.mean(axis=0)
    unit = centred / (np.linalg.norm(centred, axis=0) + 1e-30)
    return any(
        rank > ranks[side] and unit[:, side] @ unit[:, other] > LEAK_CORRELATION for other, rank in enumerate(ranks)
    )


def _sounds_like_speech(level: Array, power: Array) -> bool:
    """Its level swings. That of beeps does too, but their power above the noise lies in a few bins."""
    quiet, loud = np.percentile(level, [10, 97])
    spectrum = power.sum(axis=0)
    spectrum = np.maximum(spectrum - np.median(spectrum), 0) * np.arange(BAND.start, BAND.stop)  # undoes a voice's tilt
    return bool(loud - quiet >= MIN_SWING_DB and np.sort(spectrum)[-TONE_BINS:].sum() < TONE_SHARE * spectrum.sum())


def speech_ranges(signal: Array) -> list[tuple[int, int]]:
    """Sample ranges that stand out from the local noise floor, joined over pauses and cut to a bounded length."""
    power = np.concatenate([block[:, BAND] for block in power_blocks(signal, FFT_SIZE)])
    energy = np.convolve(np.pad(power.sum(axis=1), SMOOTHING // 2, "reflect"), np.ones(SMOOTHING), "valid")
    level = 10 * np.log10(energy + 1e-20)
    floor = maximum_filter1d(minimum_filter1d(level, FLOOR_SPAN), FLOOR_SPAN)  # follows any sound that lasts
    active = (level > floor + MIN_SWING_DB + 1) & (level > maximum_filter1d(level, 2 * FLOOR_SPAN) - 35)
    joined: list[list[int]] = []
    for start, end in zip(*runs(active), strict=True):
        if joined and start - joined[-1][1] <= MAX_PAUSE:
            joined[-1][1] = end
        else:
            joined.append([start, end])
    spans = [(max(0, start - MARGIN), end + MARGIN) for start, end in joined if active[start:end].sum() >= MIN_SPEECH]
    pieces = [slice(*piece) for span in spans for piece in _cut(*span, level)]
    return [(p.start * HOP, min(p.stop * HOP, len(signal))) for p in pieces if _sounds_like_speech(level[p], power[p])]


def _cut(start: int, end: int, level: Array) -> Iterator[tuple[int, int]]:
    while end - start > MAX_STRETCH:
        earliest = start + MAX_STRETCH // 3
        cut = earliest + int(level[earliest : min(start + MAX_STRETCH, end - MAX_STRETCH // 3)].argmin())
        yield start, cut
        start = cut
    yield start, end
