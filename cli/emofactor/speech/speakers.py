"""Where the speaker changes, from the same pass of the network that finds the speech."""

from itertools import pairwise

import numpy as np

from emofactor.speech.cutting import OVERLAP
from emofactor.speech.detector import LIKELY, detect
from emofactor.speech.pauses import HOP, frame_levels
from emofactor.speech.segmentation import SPEAKERS, Segmentation
from emofactor.util.arrays import Array

FIRST_SPEAKER = OVERLAP + 1  # from this mark on they are speakers, each known for some ten seconds
FAINT_DB = 8.0  # a speaker this far below a mixture is only its background
MAX_INTERJECTION = 0.6  # of the time in which the other speaker is alone

# In frames:
SMOOTHING = 21
MIN_ALONE = 30


def speaker_marks(signal: Array, sound: Array) -> Array:
    """A speech detector whose marks tell speakers apart. Each frame is marked by the window most central to it."""
    detection = detect(signal, sound)
    levels = frame_levels(signal)
    marks = np.zeros(len(sound), int)
    last_marked = -1
    for index, window in enumerate(detection.windows):
        rows = window.rows
        own = _marks_in_window(window.segmentation, levels[rows])
        own[own > OVERLAP] += index * SPEAKERS.shape[1]
        handover = np.searchsorted(rows, last_marked, "right") // 2
        if last_marked >= rows[0] and min(own[handover], marks[rows[handover]]) > OVERLAP:
            own[own == own[handover]] = marks[rows[handover]]  # whoever is speaking keeps their mark
        marks[rows[handover:]] = own[handover:]
        last_marked = rows[-1]
    return marks * detection.speech


def loudness(levels: Array) -> float:
    """Of speech, in dB, whatever its share of pauses."""
    return float(np.quantile(levels, 0.9))


def _marks_in_window(segmentation: Segmentation, levels: Array) -> Array:
    nearest = np.searchsorted(segmentation.centres[:-1], np.arange(len(levels)) * HOP)
    classes = _smoothed(segmentation.classes[nearest])
    speaking = classes[:, 0] < LIKELY
    best = classes[:, 1:].argmax(axis=1) + 1
    if speaking.any():  # a pause goes to the nearer speech
        best = best[_nearest_flagged(speaking)]
    active = SPEAKERS[best] > 0  # (frame, speaker)
    marks = np.where(active.sum(axis=1) > 1, OVERLAP, FIRST_SPEAKER + active.argmax(axis=1))

    # Some overlaps are really one speaker: the other is only faint, or the network hears two in one harsh speaker.
    alone = [levels[speaking & (marks == FIRST_SPEAKER + speaker)] for speaker in range(active.shape[1])]
    frames_alone = np.array([len(own) for own in alone])
    level_alone = np.array([loudness(own) if len(own) >= MIN_ALONE else np.inf for own in alone])
    for start, end in pairwise([0, *np.flatnonzero(np.diff(best)) + 1, len(best)]):
        pair = np.flatnonzero(active[start])
        if level_alone[pair].min() < loudness(levels[start:end]) - FAINT_DB:
            marks[start:end] = FIRST_SPEAKER + pair[level_alone[pair].argmax()]
        elif frames_alone[pair].min() < MIN_ALONE and end - start > MAX_INTERJECTION * frames_alone[pair].max():
            marks[start:end] = FIRST_SPEAKER + pair[frames_alone[pair].argmax()]
    return marks


def _smoothed(rows: Array) -> Array:
    """A moving average, mirrored at the ends. Importing scipy's would take a tenth of the time of a short `predict`."""
    reach = SMOOTHING // 2
    padded = np.pad(rows, [(reach + 1, reach), (0, 0)], "symmetric")
    sums = padded.cumsum(axis=0, dtype=np.float64)
    return (sums[SMOOTHING:] - sums[:-SMOOTHING]) / SMOOTHING


def _nearest_flagged(flags: Array) -> Array:
    """For each frame, the nearest one that is flagged; of two, the earlier."""
    flagged = np.flatnonzero(flags)
    halfway = (flagged[:-1] + flagged[1:]) / 2
    return flagged[np.searchsorted(halfway, np.arange(len(flags)))]
