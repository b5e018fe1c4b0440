"""Leaving out the sound that is not speech, by a trained network."""

import numpy as np

from emofactor.audio import RATE
from emofactor.audio.clean import levelled, runs
from emofactor.speech.pauses import HOP, widened
from emofactor.speech.segmentation import WINDOW, Segmentation, segment
from emofactor.util.arrays import Array

LIKELY, SURE, SURE_AMID_NOISE = 0.5, 0.9, 0.97  # probabilities of speech
MIN_SPEECH_SHARE = 0.8  # of the sound around a turn; with less, the turn is amid noise
TONE_FFT, TONE_BINS, TONE_SHARE = 1024, 10, 0.985
TONE_BAND = np.arange(200 * TONE_FFT // RATE, 3_800 * TONE_FFT // RATE)
# In frames:
CONTEXT = 100  # of a pause, which the network is given on each side of a sound
MIN_OVERLAP = 200  # of its windows
MIN_SURE, COLLAR, SURROUNDINGS = 10, 20, 500
MAX_BREATH = 60


def speech_frames(signal: Array, sound: Array, windows: list[tuple[Array, Segmentation]] | None = None) -> Array:
    """Of the frames flagged as `sound`, those of speech. `windows` receives each window's frames and result."""
    sound = sound.copy()
    for start, end in zip(*runs(sound), strict=True):
        sound[start:end] = not _is_tone(signal[start * HOP : end * HOP])
    return _turns(speech_probabilities(signal, sound, windows), sound) if sound.any() else sound


def speech_probabilities(signal: Array, sound: Array, windows: list[tuple[Array, Segmentation]] | None = None) -> Array:
    """For each frame, the mean over the windows that hold it, with less weight on their edges."""
    given = np.flatnonzero(widened(sound, CONTEXT))
    frames, size = signal.reshape(-1, HOP), min(WINDOW // HOP, len(given))
    count = 1 + -(-(len(given) - size) // (WINDOW // HOP - MIN_OVERLAP))
    taper, sums, weights = np.bartlett(size + 2)[1:-1], np.zeros(len(sound)), np.full(len(sound), 1e-12)
    for start in np.linspace(0, len(given) - size, count).astype(int):
        rows = given[start : start + size]
        found = segment(levelled(frames[rows].ravel()))
        sums[rows] += taper * np.interp((np.arange(size) + 0.5) * HOP, found.centres, found.speech)
        weights[rows] += taper
        if windows is not None:
            windows.append((rows, found))
    return sums / weights


def _turns(probabilities: Array, sound: Array) -> Array:
    """A turn is a run of likely speech that is sure somewhere. A breath beside it stays, as it does in training."""
    likely = probabilities > LIKELY
    turns = widened(likely, COLLAR)
    for start, end in zip(*runs(turns), strict=True):
        around = slice(max(0, start - SURROUNDINGS), end + SURROUNDINGS)
        amid_noise = (likely[around] & sound[around]).sum() < MIN_SPEECH_SHARE * sound[around].sum()
        turns[start:end] = (probabilities[start:end] > (SURE_AMID_NOISE if amid_noise else SURE)).sum() >= MIN_SURE
    near, other = widened(turns, MAX_BREATH), sound & ~turns
    for start, end in zip(*runs(widened(other, COLLAR)), strict=True):
        turns[start:end] |= other[start:end].sum() <= MAX_BREATH and near[start:end].any()
    return sound & turns


def _is_tone(signal: Array) -> bool:
    """The network takes some ringing tones for speech. Their power above the noise lies in a few bins."""
    blocks = np.pad(signal, (0, -len(signal) % TONE_FFT)).reshape(-1, TONE_FFT) * np.hanning(TONE_FFT)
    power = (np.abs(np.fft.rfft(blocks)[:, TONE_BAND]) ** 2).sum(axis=0)
    power = np.maximum(power - np.median(power), 0) * TONE_BAND  # undoes a voice's tilt
    return bool(np.sort(power)[-TONE_BINS:].sum() > TONE_SHARE * power.sum())
