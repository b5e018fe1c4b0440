"""Speakers and emotions along a recording, or along live audio."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from emofactor.inference.clustering import speakers, with_outbursts_joined
from emofactor.inference.deciding import TOO_LITTLE_SECONDS, Decider
from emofactor.inference.scoring import ScoredSegment, Side, column
from emofactor.models.calibration import log_softmax
from emofactor.speech.cutting import MAX_GAP_SECONDS
from emofactor.util.arrays import Array

HISTORY = 100  # segments, or about five minutes of speech
NEIGHBOURS = 4
NEIGHBOUR_WEIGHT = 0.7
FADE_SECONDS = 5.0
SCRAP_SECONDS = 0.7
AGREEMENT_STEPS = 30
TINY = 1e-300


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    channel: int  # from 1
    emotion: str
    probabilities: dict[str, float]
    familiarity: float | None = None
    speaker: str = ""  # speaker1, speaker2, ... as they first speak in this recording
    dimensions: dict[str, float] | None = None


class Decided(NamedTuple):
    segment: ScoredSegment
    probabilities: Array
    ratings: Array

    def row(self, decider: Decider, speaker: str) -> Segment:
        found = decider.described(self.probabilities, self.ratings, self.segment.familiarity)
        return Segment(
            start=self.segment.start,
            end=self.segment.end,
            channel=self.segment.channel,
            emotion=found.emotion,
            probabilities=found.probabilities,
            familiarity=found.familiarity,
            speaker=speaker,
            dimensions=found.dimensions,
        )


class History:
    """The latest segments of one side. Each is decided when it arrives, from itself and from those before it."""

    def __init__(self, decider: Decider) -> None:
        self._decider = decider
        self.rows: deque[Decided] = deque(maxlen=HISTORY)
        self.who = np.zeros(0, int)  # the speaker of each row, by the sound alone; each new row numbers them afresh

    def add(self, segment: ScoredSegment) -> Decided:
        segments = [*(row.segment for row in self.rows), segment][-HISTORY:]
        self.who = speakers(column(segments, "speaker_embedding"), column(segments, "seconds"))
        in_context = partial(with_context, column(segments, "start"), column(segments, "end"), self.who)
        probabilities = in_context(self._decider.within_recording(segments, self.who))
        self.rows.append(Decided(segment, probabilities, in_context(column(segments, "ratings"))))
        return self.rows[-1]


def timeline_of(decider: Decider, sides: list[Side], wholes: list[Array], adaptive: bool = False) -> list[Segment]:
    """In the order of time. `wholes` are the probabilities of each side's prediction, `adaptive` or not."""
    rows = []
    for side, whole in zip(sides, wholes, strict=True):
        if side.timeline_rows:
            rows += _without_scraps(_rows_of(decider, side, whole, adaptive))
    rows.sort(key=lambda row: (row.start, row.end, row.channel))
    in_order = dict.fromkeys(row.speaker for row in rows)
    names = {speaker: f"speaker{number}" for number, speaker in enumerate(in_order, 1)}
    return [replace(row, speaker=names[row.speaker]) for row in rows]


def persons(rows: Sequence[Decided], who: Array) -> Array:
    """`who`, with outbursts given to their speaker. Only after the decisions, or the calm speech would smooth them."""
    segments = [row.segment for row in rows]
    probabilities = np.array([row.probabilities for row in rows])
    if not probabilities.size:
        return who
    return with_outbursts_joined(who, column(segments, "speaker_embedding"), column(segments, "seconds"), probabilities)


def _rows_of(decider: Decider, side: Side, whole: Array, adaptive: bool) -> list[Segment]:
    """Decided as live audio is. A whole recording then shows better who spoke, and has a prediction to agree with."""
    segments = side.timeline_rows
    seconds = column(segments, "seconds")
    rows = list(map(History(decider).add, segments))
    probabilities = np.array([row.probabilities for row in rows])
    is_brief = seconds.sum() <= TOO_LITTLE_SECONDS  # its prediction, which has no factors, is the better guide
    if decider.emotions and (adaptive or is_brief or whole.argmax() not in probabilities.argmax(axis=1)):
        shift = _with_mean_scores_of if side.whole else _with_mean_of
        shifted = shift(whole, probabilities, seconds)
        rows = [row._replace(probabilities=own) for row, own in zip(rows, shifted, strict=True)]
    who = persons(rows, speakers(column(segments, "speaker_embedding"), seconds))
    # Those on different sides are different speakers.
    return [row.row(decider, f"{side.channel}/{person}") for row, person in zip(rows, who, strict=True)]


def _with_mean_of(whole: Array, probabilities: Array, seconds: Array) -> Array:
    """One shift of all rows' scores, such that their probabilities average to the prediction's."""
    for _ in range(AGREEMENT_STEPS):
        probabilities = probabilities * whole / (np.average(probabilities, axis=0, weights=seconds) + TINY)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _with_mean_scores_of(whole: Array, probabilities: Array, seconds: Array) -> Array:
    """For a side that was scored at once: the shift that makes the rows' scores average to the prediction's."""
    scores = np.log(probabilities + TINY)
    return np.exp(log_softmax(scores + np.log(whole + TINY) - np.average(scores, axis=0, weights=seconds)))


def _without_scraps(segments: list[Segment]) -> list[Segment]:
    """Where the network cut one speaker's words in two, the longer part takes in a very short one."""
    kept = segments[:1]
    for later in segments[1:]:
        earlier = kept[-1]
        shorter, longer = sorted([earlier, later], key=lambda segment: segment.end - segment.start)
        is_scrap = shorter.end - shorter.start < SCRAP_SECONDS and later.start - earlier.end < MAX_GAP_SECONDS
        if is_scrap and (earlier.channel, earlier.speaker) == (later.channel, later.speaker):
            kept[-1] = replace(longer, start=earlier.start, end=later.end)
        else:
            kept.append(later)
    return kept


def with_context(starts: Array, ends: Array, who: Array, values: Array) -> Array:
    """The last segment's values, averaged with its speaker's before it: by length, and less the farther off."""
    rows = np.flatnonzero(who == who[-1])[::-1][: NEIGHBOURS + 1]
    gaps = np.maximum(starts[-1] - ends[rows], 0)
    nearness = NEIGHBOUR_WEIGHT ** np.arange(len(rows)) * np.exp(-gaps / FADE_SECONDS)
    weights = nearness * np.sqrt(ends - starts)[rows]
    return weights @ values[rows] / weights.sum()
