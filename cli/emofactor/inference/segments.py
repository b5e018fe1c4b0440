"""The segments of a recording, each scored alone. Timelines and the calls recipe start from these."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from emofactor.inference.speaker_embedding import ENCODER, encoder_part, speaker_embedding
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE, frame_levels
from emofactor.speech.speakers import loudness
from emofactor.system.parts import Summary
from emofactor.system.system import System
from emofactor.util.arrays import Array


@dataclass(frozen=True)
class ScoredSegment:
    start: float
    end: float
    channel: int  # from 1; of a mix, the loudest
    seconds: float  # of speech
    level_db: float
    speaker_embedding: Array
    probabilities: Array
    familiarity: float
    scores: Array  # calibrated, but not flattened by familiarity
    scores_without_conversation: Array
    ratings: Array


def score_segments(
    speech: Iterable[Speech], system: System, enrolment: list[Summary] | None, rater: System | None
) -> list[list[ScoredSegment]]:
    """For each side of the recording. On the default encoder, one pass gives both the emotion and the speaker."""
    shared_part = encoder_part(system)
    plain = system.without_conversation()
    sides = defaultdict(list)
    for segment in speech:
        signal = segment.signal
        embedding = system.embed(signal)
        vectors = system.vectors(embedding, enrolment)
        scores = system.score(vectors, enrolment=enrolment)
        plain_scores = scores if plain is system else plain.score(vectors, enrolment=enrolment)
        encoder_vector = ENCODER.extract([signal])[0] if shared_part is None else vectors[shared_part][0]
        sides[segment.side].append(
            ScoredSegment(
                start=segment.start,
                end=segment.end,
                channel=segment.channel + 1,
                seconds=len(segment) / FRAME_RATE,
                level_db=loudness(frame_levels(segment.frames.ravel())),
                speaker_embedding=speaker_embedding(encoder_vector),
                probabilities=np.exp(scores.log_probabilities(system.scale, system.classes)[0]),
                familiarity=float(scores.familiarity[0]),
                scores=system.scale * scores.raw[0],
                scores_without_conversation=system.scale * plain_scores.raw[0],
                ratings=rater.score(rater.vectors(embedding)).raw[0] if rater else np.zeros(0),
            )
        )
    return [sides[side] for side in sorted(sides)]


def column(segments: list[ScoredSegment], field: str) -> Array:
    """One field of each."""
    return np.array([getattr(segment, field) for segment in segments])
