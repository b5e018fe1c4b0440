"""The segments of audio that is still arriving: the last ten seconds are analysed whenever one may be due."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from emofactor.speech.cutting import MIN_FRAMES, OVERLAP, at_first_lulls, earliest_lull, segments
from emofactor.speech.finding import Chunk, Speech, SpeechFinder
from emofactor.speech.pauses import FRAME_RATE
from emofactor.speech.speakers import FIRST_SPEAKER, speaker_marks
from emofactor.util.arrays import Array

# In seconds:
HELD = 10.0  # one window of the detector
STEP = 0.5  # an analysis comes only at a multiple of this
SETTLED = 1.3  # a segment that ended so long ago is final
OVERDUE = 1.9  # no segment is given later after its end; a tenth of a second is left for the size of the blocks


@dataclass
class _Progress:
    """Of one side."""

    done: float = 0.0  # in seconds; the speech before it has been given out
    unfinished: Speech | None = None  # the next segment, as the last analysis saw it

    def earliest_end(self, now: float) -> float:
        """Of the next segment, for all that is known."""
        if not self.unfinished:
            return now
        return min(self.unfinished.end, earliest_lull(self.unfinished, now))


class LiveSegments:
    """The audio alone decides when it is analysed, so the segments do not depend on the size of the blocks."""

    def __init__(self, rate: int, channels: int, channel: int | None, start: float = 0.0) -> None:
        """The first sample lies at `start` seconds."""
        self._start = start
        self._rate = rate
        self._step = round(STEP * rate)
        self._finder = SpeechFinder(channel, _marks_unless_quiet)
        self._held = np.zeros((0, channels), np.float32)
        self._count = 0  # of all samples so far
        self._due = self._step  # the count at which the next analysis comes
        self._sides: defaultdict[int, _Progress] = defaultdict(_Progress)

    def feed(self, block: Array) -> Iterator[Speech]:
        """Those that this (sample, channel) block makes final."""
        while len(block):
            part, block = np.split(block, [self._due - self._count])
            self._held = np.concatenate([self._held, part])[-round(HELD * self._rate) :]
            self._count += len(part)
            if self._count == self._due:
                final = self._ended_by(self._now - SETTLED)
                self._due = self._next_due()
                yield from final

    def rest(self) -> list[Speech]:
        return self._ended_by(np.inf) if self._count else []

    def keep_apart(self) -> None:
        """For channels that are known to carry different speakers."""
        self._finder.keep_apart(self._held.shape[1])

    @property
    def _now(self) -> float:
        return self._start + self._count / self._rate

    def _next_due(self) -> int:
        """The first step at which a segment can have settled."""
        end = min((side.earliest_end(self._now) for side in self._sides.values()), default=self._now)
        steps = math.ceil((end + SETTLED - self._start) * self._rate / self._step)
        return max(steps * self._step, self._count + self._step)

    def _ended_by(self, horizon: float) -> list[Speech]:
        chunk = Chunk(self._now - len(self._held) / self._rate, self._held, self._rate)
        found = {speech.side: speech for speech in self._finder.speech_in(chunk)}
        if self._finder.is_apart:  # each side is one speaker's; in a short window, the network often hears two in it
            found = {side: replace(own, marks=np.full(len(own), FIRST_SPEAKER)) for side, own in found.items()}
        overdue = self._now - OVERDUE
        final = []
        for side in sorted({*found, *self._sides}):
            final += _advance(self._sides[side], found.get(side), overdue, horizon)
        return sorted(final, key=lambda segment: segment.start)


def _advance(progress: _Progress, speech: Speech | None, overdue: float, horizon: float) -> list[Speech]:
    """The side's segments that end between the two times."""
    final = []
    ahead = _segments_from(progress.done, speech)
    if not ahead or ahead[0].end < overdue:
        # The detector has changed its mind too late for a row in time. What it said last time stands.
        if progress.unfinished and len(seen := progress.unfinished.between(0, horizon)) >= MIN_FRAMES:
            final.append(seen)
            progress.done = seen.end
            ahead = _segments_from(progress.done, speech)
        ahead = [segment for segment in ahead if segment.end >= overdue]
    while ahead and ahead[0].end <= horizon:
        final.append(ahead.pop(0))
        progress.done = final[-1].end
    progress.unfinished = ahead[0] if ahead else None
    return [segment for segment in final if segment.marks[0] != OVERLAP]


def _segments_from(start: float, speech: Speech | None) -> list[Speech]:
    rest = speech and speech.between(start)
    return list(segments([rest], with_overlap=True, split=at_first_lulls)) if rest else []


def _marks_unless_quiet(signal: Array, sound: Array) -> Array:
    """The network is spared where all sound is too old to give a segment."""
    is_recent = sound[-round(OVERDUE * FRAME_RATE) :].any()
    return speaker_marks(signal, sound) if is_recent else np.zeros(len(sound), int)
