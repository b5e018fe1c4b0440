"""Speakers and emotions along a recording. Together, its rows agree with the prediction for the whole."""

from dataclasses import dataclass, replace

import numpy as np

from emofactor.inference.clustering import speakers, with_outbursts_joined
from emofactor.inference.deciding import Decider
from emofactor.inference.scoring import Side, column
from emofactor.models.calibration import log_softmax
from emofactor.speech.cutting import MAX_GAP_SECONDS
from emofactor.util.arrays import Array

NEIGHBOURS = 2
NEIGHBOUR_WEIGHT = 0.5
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


def _rows_of(decider: Decider, side: Side, whole: Array, adaptive: bool) -> list[Segment]:
    segments = side.timeline_rows
    seconds = column(segments, "seconds")
    embeddings = column(segments, "speaker_embedding")
    who = speakers(embeddings, seconds)
    starts = column(segments, "start")
    ends = column(segments, "end")
    probabilities = with_context(starts, ends, who, decider.within_recording(segments, who))
    if decider.emotions and not side.whole:
        probabilities = _with_mean_of(whole, probabilities, seconds)
    elif decider.emotions and (adaptive or whole.argmax() not in probabilities.argmax(axis=1)):
        probabilities = _with_mean_scores_of(whole, probabilities, seconds)
    ratings = with_context(starts, ends, who, column(segments, "ratings"))
    if decider.emotions:  # only now, so that an outburst is not smoothed into the calm speech around it
        who = with_outbursts_joined(who, embeddings, seconds, probabilities)
    rows = []
    for row, segment in enumerate(segments):
        found = decider.described(probabilities[row], ratings[row], segment.familiarity)
        rows.append(
            Segment(
                start=segment.start,
                end=segment.end,
                channel=segment.channel,
                emotion=found.emotion,
                probabilities=found.probabilities,
                familiarity=found.familiarity,
                speaker=f"{side.channel}/{who[row]}",  # those on different sides are different speakers
                dimensions=found.dimensions,
            )
        )
    return rows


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
    """Average each segment with its speaker's two on either side, by length, and less the farther off they are."""
    weights = np.sqrt(ends - starts)[:, None]
    sums = weights * values
    totals = weights.copy()
    for speaker in np.unique(who):
        rows = np.flatnonzero(who == speaker)
        for step in range(1, NEIGHBOURS + 1):
            earlier = rows[:-step]
            later = rows[step:]
            gaps = np.maximum(starts[later] - ends[earlier], 0)[:, None]
            nearness = NEIGHBOUR_WEIGHT**step * np.exp(-gaps / FADE_SECONDS)
            for target, source in ((earlier, later), (later, earlier)):
                sums[target] += nearness * weights[source] * values[source]
                totals[target] += nearness * weights[source]
    return sums / totals
