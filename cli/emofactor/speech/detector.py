"""Leaving out the sound that is not speech, by a trained network."""

from typing import NamedTuple

import numpy as np

from emofactor.audio.clean import levelled, runs
from emofactor.speech.pauses import HOP, widened
from emofactor.speech.segmentation import WINDOW, Segmentation, segment
from emofactor.speech.tones import is_tone
from emofactor.util.arrays import Array

# Probabilities of speech:
LIKELY = 0.5
SURE = 0.9
SURE_AMID_NOISE = 0.97

MIN_SPEECH_SHARE = 0.8  # of the sound around a run of speech; with less, the run is amid noise

# In frames:
CONTEXT = 100  # of a pause, which the network is given on each side of a sound
MIN_OVERLAP = 200  # of its windows
MIN_SURE = 10
COLLAR = 20
SURROUNDINGS = 500
MAX_BREATH = 60


class Window(NamedTuple):
    rows: Array  # the frames that the network was given
    segmentation: Segmentation


class Detection(NamedTuple):
    speech: Array  # a flag for each frame
    windows: list[Window]


def detect(signal: Array, sound: Array) -> Detection:
    sound = sound.copy()
    for start, end in zip(*runs(sound), strict=True):
        sound[start:end] = not is_tone(signal[start * HOP : end * HOP])
    if not sound.any():
        return Detection(sound, [])
    windows = _run_network(signal, sound)
    return Detection(_decide(_probabilities(windows, len(sound)), sound), windows)


def _run_network(signal: Array, sound: Array) -> list[Window]:
    """On overlapping windows of the sound. Long pauses are left out."""
    given = np.flatnonzero(widened(sound, CONTEXT))
    size = min(WINDOW // HOP, len(given))
    count = 1 + -(-(len(given) - size) // (WINDOW // HOP - MIN_OVERLAP))
    frames = signal.reshape(-1, HOP)
    starts = np.linspace(0, len(given) - size, count).astype(int)
    return [Window(rows, segment(levelled(frames[rows].ravel()))) for rows in (given[at : at + size] for at in starts)]


def _probabilities(windows: list[Window], frames: int) -> Array:
    """Of speech, for each frame: the mean over the windows that hold it, with less weight on their edges."""
    sums = np.zeros(frames)
    weights = np.full(frames, 1e-12)
    for rows, segmentation in windows:
        taper = np.bartlett(len(rows) + 2)[1:-1]
        centres = (np.arange(len(rows)) + 0.5) * HOP
        sums[rows] += taper * np.interp(centres, segmentation.centres, segmentation.speech)
        weights[rows] += taper
    return sums / weights


def _decide(probabilities: Array, sound: Array) -> Array:
    """A run of likely speech is kept if it is sure somewhere. A breath beside it stays, as it does in training."""
    likely = probabilities > LIKELY
    kept = widened(likely, COLLAR)
    for start, end in zip(*runs(kept), strict=True):
        around = slice(max(0, start - SURROUNDINGS), end + SURROUNDINGS)
        amid_noise = (likely[around] & sound[around]).sum() < MIN_SPEECH_SHARE * sound[around].sum()
        sure = probabilities[start:end] > (SURE_AMID_NOISE if amid_noise else SURE)
        kept[start:end] = sure.sum() >= MIN_SURE
    near_speech = widened(kept, MAX_BREATH)
    other_sound = sound & ~kept
    for start, end in zip(*runs(widened(other_sound, COLLAR)), strict=True):
        is_breath = other_sound[start:end].sum() <= MAX_BREATH and near_speech[start:end].any()
        kept[start:end] |= is_breath
    return sound & kept
