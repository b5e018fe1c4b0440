"""Two ways to cut speech: into the windows that a network takes, and into the segments of a timeline."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from emofactor.audio import MIN_SECONDS
from emofactor.audio.clean import levelled
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE, frame_levels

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

Cutting = Callable[[Iterable[Speech]], Iterator[Speech]]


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


def segments(speech: Iterable[Speech], with_overlap: bool = False) -> Iterator[Speech]:
    """One speaker's speech, with no long pause. The detector's marks must tell the speakers apart."""
    for found in speech:
        changes = (np.diff(found.times) > MAX_GAP_SECONDS) | (np.diff(found.marks) != 0)
        for start, end in pairwise([0, *np.flatnonzero(changes) + 1, len(found)]):
            if with_overlap or found.marks[start] != OVERLAP:
                parts = windows([found[start:end]], MAX_SEGMENT, MIN_SEGMENT)
                yield from (replace(part, is_segment=True) for part in parts)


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
    levels = frame_levels(levelled(speech.frames.ravel()))
    smoothed = np.convolve(levels, np.ones(QUIET_FRAMES), "same")
    return margin + int(smoothed[margin:-margin].argmin())
