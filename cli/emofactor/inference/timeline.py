"""Speakers and emotions along a recording."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emofactor.inference.recording import Audio, NoSpeechError
from emofactor.inference.speakers import speakers
from emofactor.inference.voices import ENCODER, encoder_part, voice_of
from emofactor.speech.pauses import FRAME_RATE, frame_levels
from emofactor.speech.segments import MAX_GAP_SECONDS, loudness, speaker_marks, turns
from emofactor.system.system import System
from emofactor.util.arrays import Array, Tree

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


class Stretches(NamedTuple):
    """Those of one channel, each scored alone. Every field has a row for each."""

    spans: Array  # start and end, in seconds
    channels: Array  # from 1; of a mix, the loudest
    seconds: Array  # of speech
    levels: Array  # in dB
    voices: Array
    log_probabilities: Array
    familiarity: Array
    # (stretch, 2, class), not flattened by familiarity: the model's, and without its prior for conversation
    scores: Array
    ratings: Array  # (stretch, dimension)


def stretches_of(audio: Audio, system: System, profile: Tree | None, rater: System | None) -> Stretches:
    """If the system runs on the default encoder, one pass gives both the emotion and the voice."""
    rows, shared, plain = [], encoder_part(system), _without_conversation(system)
    for turn in turns(audio.speech(speaker_marks)):
        observed = system.observe([signal := turn.signal])
        scores = system.evaluate(observed, profile)
        vector = ENCODER.extract([signal]) if shared is None else observed[shared]
        place = turn.span, turn.channel + 1, len(turn.times) / FRAME_RATE, loudness(frame_levels(turn.frames.ravel()))
        emotions = scores.log_probabilities(system.scale, system.classes)[0], scores.familiarity[0]
        both = [
            system.scale * found.raw[0] for found in (scores, plain.evaluate(observed, profile) if plain else scores)
        ]
        ratings = rater.evaluate(observed).raw[0] if rater else ()
        rows.append((*place, voice_of(np.asarray(vector)[0]), *emotions, both, ratings))
    if not rows:
        raise NoSpeechError(f"{audio.utterance.where}: each stretch of speech in it is too short, or overlaps another")
    return Stretches(*map(np.array, zip(*rows, strict=True)))


def _without_conversation(system: System) -> System | None:
    """The general model decides for each stretch whether it is conversation, which adds noise within one call."""
    backend = dict(system.tree.get("backend", {}))
    return replace(system, tree=system.tree | {"backend": backend}) if backend.pop("conversation", None) else None


def segments_of(
    sides: list[Stretches], emotions: list[str], dimensions: list[str], with_familiarity: bool
) -> list[Segment]:
    """In the order of time. People on different channels are different speakers."""
    rows: list[tuple] = []
    for side, found in enumerate(sides):
        who = speakers(found.voices, found.seconds)
        values = np.c_[found.ratings, np.exp(found.log_probabilities[:, : len(emotions)])]
        ratings, shares = np.split(with_context(np.c_[found.spans, who].tolist(), values), [len(dimensions)], axis=1)
        fields = found.spans, found.channels, who, shares, found.familiarity, ratings
        own = zip(*(field.tolist() for field in fields), strict=True)
        rows += _without_scraps([(span, channel, side, *rest) for span, channel, *rest in own])
    names: dict[tuple[int, int], str] = {}
    return [
        Segment(
            span[0],
            span[1],
            channel,
            emotions[np.argmax(probabilities)] if emotions else "",
            dict(zip(emotions, probabilities, strict=True)),
            familiarity if with_familiarity else None,
            names.setdefault((side, speaker), f"speaker{len(names) + 1}"),
            dict(zip(dimensions, rated, strict=True)) or None,
        )
        for span, channel, side, speaker, probabilities, familiarity, rated in sorted(rows)
    ]


def _without_scraps(rows: list[tuple]) -> list[tuple]:
    """Where the network cut one speaker's words in two, the longer part takes in a very short one."""
    kept = rows[:1]
    for row in rows[1:]:
        (start, middle), (resumed, end) = kept[-1][0], row[0]
        is_scrap = min(middle - start, end - resumed) < SCRAP_SECONDS and resumed - middle < MAX_GAP_SECONDS
        if is_scrap and row[1:4] == kept[-1][1:4]:
            kept[-1] = ([start, end], *(kept[-1] if middle - start > end - resumed else row)[1:])
        else:
            kept.append(row)
    return kept


def with_context(spans: list[tuple[float, float, int]], values: Array) -> Array:
    """Average each stretch with its speaker's two on either side, by length, and less the farther off they are."""
    starts, ends, who = np.array(spans).T
    weights = np.sqrt(ends - starts)
    values = np.c_[values, np.ones(len(values))]  # the last column sums the weights
    sums = values * weights[:, None]
    for speaker in np.unique(who):
        rows = np.flatnonzero(who == speaker)
        for step in range(1, NEIGHBOURS + 1):
            earlier, later = rows[:-step], rows[step:]
            nearness = NEIGHBOUR_WEIGHT**step * np.exp(-np.maximum(starts[later] - ends[earlier], 0) / FADE_SECONDS)
            sums[earlier] += (nearness * weights[later])[:, None] * values[later]
            sums[later] += (nearness * weights[earlier])[:, None] * values[earlier]
    return sums[:, :-1] / sums[:, -1:]
