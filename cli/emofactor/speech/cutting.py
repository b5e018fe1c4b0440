"""Two ways to cut speech: into the windows that a network takes, and into the segments of a timeline."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from emofactor.audio import MIN_SECONDS
from emofactor.audio.clean import levelled
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE, frame_levels

MAX_GAP_SECONDS = 0.2  # within a segment, besides the margins around its sounds
OVERLAP = 1  # the mark of a frame in which two speakers talk at once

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


def segments(speech: Iterable[Speech]) -> Iterator[Speech]:
    """One speaker's speech, with no long pause and no overlap. The detector's marks must tell the speakers apart."""
    for found in speech:
        changes = (np.diff(found.times) > MAX_GAP_SECONDS) | (np.diff(found.marks) != 0)
        for start, end in pairwise([0, *np.flatnonzero(changes) + 1, len(found)]):
            if found.marks[start] != OVERLAP:
                yield from windows([found[start:end]], MAX_SEGMENT, MIN_SEGMENT)


def _quiet_frame(speech: Speech, margin: int) -> int:
    levels = frame_levels(levelled(speech.frames.ravel()))
    smoothed = np.convolve(levels, np.ones(QUIET_FRAMES), "same")
    return margin + int(smoothed[margin:-margin].argmin())
