"""Speakers and emotions along a recording."""

from dataclasses import dataclass, replace

import numpy as np

from emofactor.inference.clustering import speakers
from emofactor.inference.segments import ScoredSegment, column
from emofactor.speech.cutting import MAX_GAP_SECONDS
from emofactor.util.arrays import Array

NEIGHBOURS = 2
NEIGHBOUR_WEIGHT = 0.5
FADE_SECONDS = 5.0
SCRAP_SECONDS = 0.7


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


def timeline_of(
    sides: list[list[ScoredSegment]], emotions: list[str], dimensions: list[str], with_familiarity: bool
) -> list[Segment]:
    """In the order of time. Speakers on different sides are different speakers."""
    rows = []
    for side, scored in enumerate(sides):
        who = speakers(column(scored, "speaker_embedding"), column(scored, "seconds"))
        starts = column(scored, "start")
        ends = column(scored, "end")
        probabilities = with_context(starts, ends, who, column(scored, "probabilities")[:, : len(emotions)])
        ratings = with_context(starts, ends, who, column(scored, "ratings"))
        own = [
            Segment(
                start=segment.start,
                end=segment.end,
                channel=segment.channel,
                emotion=emotions[probabilities[row].argmax()] if emotions else "",
                probabilities=dict(zip(emotions, probabilities[row].tolist(), strict=True)),
                familiarity=segment.familiarity if with_familiarity else None,
                speaker=f"{side}/{who[row]}",
                dimensions=dict(zip(dimensions, ratings[row].tolist(), strict=True)) or None,
            )
            for row, segment in enumerate(scored)
        ]
        rows += _without_scraps(own)
    rows.sort(key=lambda row: (row.start, row.end, row.channel))
    in_order = dict.fromkeys(row.speaker for row in rows)
    names = {speaker: f"speaker{number}" for number, speaker in enumerate(in_order, 1)}
    return [replace(row, speaker=names[row.speaker]) for row in rows]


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
