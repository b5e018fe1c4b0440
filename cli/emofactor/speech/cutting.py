"""Two ways to cut speech: into the windows that a network takes, and into the segments of a timeline."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from emofactor.audio import MIN_SECONDS
from emofactor.audio.clean import levelled
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE, frame_levels
from emofactor.util.arrays import Array

MAX_GAP_SECONDS = 0.2  # within a segment, besides the margins around its sounds

# Marks of frames:
DOUBTFUL = 1  # sound that the detector did not take for speech
OVERLAP = 2  # two speakers talk at once

# In frames. The least length is that of a part cut from longer speech.
MIN_FRAMES = round(MIN_SECONDS * FRAME_RATE)
MAX_WINDOW = 1000
MIN_WINDOW = 300
MAX_SEGMENT = 400  # a short outburst would be lost in a longer one
MIN_SEGMENT = 120
QUIET_FRAMES = 15
LULL_AHEAD = 100
LATEST_LULL = 450

Cutting = Callable[[Iterable[Speech]], Iterator[Speech]]
Splitting = Callable[[Speech], Iterator[Speech]]


def windows(speech: Iterable[Speech], longest: int = MAX_WINDOW, shortest: int = MIN_WINDOW) -> Iterator[Speech]:
    """Each side's speech is joined first and cut afterwards, so the windows do not depend on the pauses."""
    unfinished: dict[int, Speech] = {}
    for found in speech:
        if found.side in unfinished:
            found = found.after(unfinished[found.side])
        while len(found) > longest:
            cut = _quiet_frame(found[: longest + shortest], shortest)
            yield found[:cut]
            found = found[cut:]
        unfinished[found.side] = found
    yield from (rest for rest in unfinished.values() if len(rest) >= MIN_FRAMES)


def at_quietest_points(speech: Speech) -> Iterator[Speech]:
    """Parts of continuous speech. A cut is known only up to 4 s after it."""
    return windows([speech], MAX_SEGMENT, MIN_SEGMENT)


def at_first_lulls(speech: Speech) -> Iterator[Speech]:
    """The same, with cuts that are known a second after them, as live audio needs."""
    while len(speech) > MAX_SEGMENT and (cut := _first_lull(speech[: LATEST_LULL + LULL_AHEAD + QUIET_FRAMES])):
        yield speech[:cut]
        speech = speech[cut:]
    if len(speech) >= MIN_FRAMES:
        yield speech


def earliest_lull(speech: Speech, now: float) -> float:
    """The time before which `at_first_lulls` will not cut this speech, however it goes on after `now`."""
    return max(speech.start + (MAX_SEGMENT - LULL_AHEAD) / FRAME_RATE, now - LULL_AHEAD / FRAME_RATE)


def segments(
    speech: Iterable[Speech], with_overlap: bool = False, split: Splitting = at_quietest_points
) -> Iterator[Speech]:
    """One speaker's speech, with no long pause. The detector's marks must tell the speakers apart."""
    for found in speech:
        changes = (np.diff(found.times) > MAX_GAP_SECONDS) | (np.diff(found.marks) != 0)
        for start, end in pairwise([0, *np.flatnonzero(changes) + 1, len(found)]):
            if with_overlap or found.marks[start] != OVERLAP:
                yield from (replace(part, is_segment=True) for part in split(found[start:end]))


def by_length(speech: Iterable[Speech], longest_seconds: float, with_segments: bool) -> Iterator[Speech]:
    """Windows if there is no more speech than this, and else segments. `with_segments` asks for these in any case."""
    rest = iter(speech)
    held = []
    for found in rest:
        held.append(found)
        if sum(map(len, held)) > longest_seconds * FRAME_RATE:
            yield from segments(chain(held, rest), with_overlap=True)
            return
    yield from windows(held)
    if with_segments:
        yield from segments(held)


def _quiet_frame(speech: Speech, margin: int) -> int:
    return margin + int(_smoothed_levels(speech)[margin:-margin].argmin())


def _first_lull(speech: Speech) -> int | None:
    """The first frame that is the quietest from just before it to a second after it. None if the speech ends first."""
    levels = _smoothed_levels(speech)
    for frame in range(MAX_SEGMENT - LULL_AHEAD, len(speech) - LULL_AHEAD):
        if frame == LATEST_LULL or levels[frame] <= levels[frame - QUIET_FRAMES : frame + LULL_AHEAD].min():
            return frame
    return None


def _smoothed_levels(speech: Speech) -> Array:
    levels = frame_levels(levelled(speech.frames.ravel()))
    return np.convolve(levels, np.ones(QUIET_FRAMES), "same")
