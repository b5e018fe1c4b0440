"""Cutting speech where the speaker changes, by the same pass of the network that finds it."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from scipy.ndimage import distance_transform_edt, uniform_filter1d

from emofactor.speech.detector import LIKELY, speech_frames
from emofactor.speech.finding import Speech, pieces
from emofactor.speech.pauses import HOP, frame_levels
from emofactor.speech.segmentation import SPEAKERS, Segmentation
from emofactor.util.arrays import Array

OVERLAP = 1  # a frame's mark. 0 is no speech, and from 2 on they are speakers, known for some ten seconds
MAX_GAP_SECONDS = 0.2  # within a piece, besides the margins
FAINT_DB = 8.0  # a voice this far below a mixture is only its background
MAX_INTERJECTION = 0.6  # of the time in which the other speaker is alone
# In frames:
SMOOTHING, MIN_ALONE = 21, 30
LONGEST, SHORTEST = 400, 120  # a short outburst would be lost in a longer piece


def speaker_marks(signal: Array, sound: Array) -> Array:
    """A screen for `speech_in`. Each frame is marked by the window that has most on both sides of it."""
    windows: list[tuple[Array, Segmentation]] = []
    speech, levels = speech_frames(signal, sound, windows), frame_levels(signal)
    marks, done = np.zeros(len(sound), int), -1
    for index, (rows, found) in enumerate(windows):
        own = _local_marks(found, levels[rows])
        own[own > OVERLAP] += index * SPEAKERS.shape[1]
        handover = np.searchsorted(rows, done, "right") // 2
        if done >= rows[0] and min(own[handover], marks[rows[handover]]) > OVERLAP:
            own[own == own[handover]] = marks[rows[handover]]  # whoever is speaking keeps their mark
        marks[rows[handover:]], done = own[handover:], rows[-1]
    return marks * speech


def _local_marks(found: Segmentation, levels: Array) -> Array:
    """A pause goes to the nearer speech."""
    nearest = np.searchsorted(found.centres[:-1], np.arange(len(levels)) * HOP)
    classes = uniform_filter1d(found.classes[nearest], SMOOTHING, axis=0)
    best, speaking = classes[:, 1:].argmax(axis=1) + 1, classes[:, 0] < LIKELY
    if speaking.any():
        best = best[distance_transform_edt(~speaking, return_distances=False, return_indices=True)[0]]
    active = SPEAKERS[best] > 0  # (frame, speaker)
    marks = np.where(active.sum(axis=1) > 1, OVERLAP, OVERLAP + 1 + active.argmax(axis=1))
    alone = [levels[speaking & (marks == OVERLAP + 1 + speaker)] for speaker in range(active.shape[1])]
    frames = np.array([len(own) for own in alone])
    usual = np.array([loudness(own) if len(own) >= MIN_ALONE else np.inf for own in alone])
    for start, end in pairwise([0, *np.flatnonzero(np.diff(best)) + 1, len(best)]):
        pair = np.flatnonzero(active[start])
        if usual[pair].min() < loudness(levels[start:end]) - FAINT_DB:
            marks[start:end] = OVERLAP + 1 + pair[usual[pair].argmax()]
        elif frames[pair].min() < MIN_ALONE and end - start > MAX_INTERJECTION * frames[pair].max():
            marks[start:end] = OVERLAP + 1 + pair[frames[pair].argmax()]  # the network hears two in some harsh voices
    return marks


def loudness(levels: Array) -> float:
    """Of speech, in dB, whatever its share of pauses."""
    return float(np.quantile(levels, 0.9))


def turns(speech: Iterable[Speech]) -> Iterator[Speech]:
    """Pieces of one speaker, with no long pause and no overlap."""
    for found in speech:
        marks = found.marks
        assert marks is not None
        cuts = np.flatnonzero((np.diff(found.times) > MAX_GAP_SECONDS) | (np.diff(marks) != 0)) + 1
        for start, end in pairwise([0, *cuts, len(marks)]):
            if marks[start] != OVERLAP:
                yield from pieces([found.part(slice(start, end))], LONGEST, SHORTEST)
