"""The scores of each side of a recording: of all its speech at once, of its segments, or of both."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from emofactor.audio import MAX_UTTERANCE_SECONDS, RATE
from emofactor.data.audio import Audio
from emofactor.inference.embedding import Embedded, Watcher, embedded_sound, embedded_speech
from emofactor.inference.replay import Replay
from emofactor.inference.speaker_embedding import ENCODER, encoder_part, speaker_embedding
from emofactor.speech import cutting
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE, frame_levels
from emofactor.speech.speakers import loudness, speaker_marks
from emofactor.system.parts import Embedding, Summary
from emofactor.system.system import System
from emofactor.util.arrays import Array

MESSAGE_SECONDS = 30.0  # the timeline of a recording no longer than this has the segments of its prediction


@dataclass(frozen=True)
class Scored:
    seconds: float  # of speech
    scores: Array  # calibrated, before the factor model and familiarity
    familiarity: float
    conversation: float  # the prior that it is
    ratings: Array
    language: str | None
    emotion_factors: Array  # empty if the system has none


@dataclass(frozen=True)
class ScoredSegment(Scored):
    start: float
    end: float
    channel: int  # from 1; of a mix, the loudest
    level_db: float
    is_overlap: bool  # two speakers talk at once; it counts for a prediction, but is no row of a timeline
    is_speech: bool  # false only in `Scorer.segmented`
    speaker_embedding: Array | None  # only for a timeline


@dataclass(frozen=True)
class Side:
    """All of a recording's speech, or that of one channel if the channels carry different speakers."""

    channel: int | None  # from 1; None for a recording of one side
    whole: Scored | None  # None if there is more speech than the system scores at once
    segments: list[ScoredSegment] = field(default_factory=list)
    live_rows: list[ScoredSegment] | None = None  # the timeline of a long recording

    @property
    def timeline_rows(self) -> list[ScoredSegment]:
        if self.live_rows is not None:
            return self.live_rows
        return [segment for segment in self.segments if segment.is_speech and not segment.is_overlap]

    @property
    def rows(self) -> Sequence[Scored]:
        """What its prediction is made from."""
        return [self.whole] if self.whole else self.segments


@dataclass(frozen=True)
class Scorer:
    system: System
    rater: System | None = None
    enrolment: list[Summary] | None = None  # for a system that was trained as `enrolled`

    def sides(self, audio: Audio, timeline: bool = False, one_side: bool = False) -> list[Side]:
        """For a `timeline` there are always rows, with their speaker embeddings.

        Those of a long recording are found as in live audio, so that a stream and its recording have one timeline.
        """
        if not timeline or audio.seconds <= MESSAGE_SECONDS:
            return _in_order(self._sides(audio, timeline, one_side))
        replay = Replay(audio, self.timeline_row)
        sides = self._sides(audio, False, one_side, replay)
        rows = replay.finish()
        if not rows and audio.is_short:  # only the second opinion found speech
            return _in_order(self._sides(audio, timeline, one_side))
        for number in {*sides, *rows}:
            side = sides.get(number) or Side(None, None, rows[number])
            sides[number] = replace(side, live_rows=rows.get(number, []))
        return _in_order(sides)

    def _sides(self, audio: Audio, timeline: bool, one_side: bool, replay: Replay | None = None) -> dict[int, Side]:
        longest = self.system.longest_seconds
        cut: cutting.Cutting = cutting.windows
        if longest or timeline:  # a timeline holds its speech to cut it twice, which needs a limit too
            cut = partial(cutting.by_length, longest_seconds=longest or MAX_UTTERANCE_SECONDS, with_segments=timeline)
        wholes: dict[int, Embedding] = {}
        segments = defaultdict(list)
        watch: Watcher = replay.add if replay else lambda block: None
        for found in embedded_speech(self.system, audio, cut, one_side, watch):
            side = found.speech.side
            if replay:
                replay.known_sides.add(side)
            if found.speech.is_segment:
                segments[side].append(self._segment(found, with_speaker=timeline))
            else:
                wholes[side] = wholes[side] + found.embedding if side in wholes else found.embedding
        return {
            side: Side(None, self.scored(wholes[side]) if side in wholes else None, segments[side])
            for side in {*wholes, *segments}
        }

    def segmented(self, audio: Audio, watch: Watcher) -> list[Side]:
        """Only the segments, with their speaker embeddings. Overlaps, and sound that is not speech, are among them."""
        segments = defaultdict(list)
        for found in embedded_sound(self.system, audio, watch):
            segments[found.speech.side].append(self._segment(found, with_speaker=True))
        return [Side(side + 1, None, own) for side, own in sorted(segments.items())]

    def opening(self, audio: Audio, seconds: float) -> list[ScoredSegment]:
        """The first segments, until they hold so much speech."""
        segments = []
        for speech in audio.speech(speaker_marks, cutting.segments):
            segments.append(self.timeline_row(speech))
            if column(segments, "seconds").sum() >= seconds:
                break
        return segments

    def timeline_row(self, segment: Speech) -> ScoredSegment:
        return self._segment(Embedded(segment, self.system.embed(segment.signal)), with_speaker=True)

    def scored(self, embedding: Embedding) -> Scored:
        vectors = self.system.vectors(embedding, self.enrolment)
        scores = self.system.score(vectors, enrolment=self.enrolment)
        part = emotion_factors_part(self.system)
        return Scored(
            seconds=embedding.samples / RATE,
            scores=self.system.scale * scores.raw[0],
            familiarity=float(scores.familiarity[0]),
            conversation=float(scores.conversation[0]),
            ratings=self.rater.score(self.rater.vectors(embedding)).raw[0] if self.rater else np.zeros(0),
            language=scores.languages[0] if scores.languages else None,
            emotion_factors=np.zeros(0) if part is None else vectors[part][0],
        )

    def _segment(self, found: Embedded, with_speaker: bool) -> ScoredSegment:
        speech = found.speech
        return ScoredSegment(
            **vars(replace(self.scored(found.embedding), seconds=len(speech) / FRAME_RATE)),
            start=speech.start,
            end=speech.end,
            channel=speech.channel + 1,
            level_db=loudness(frame_levels(speech.frames.ravel())),
            is_overlap=speech.marks[0] == cutting.OVERLAP,
            is_speech=found.is_speech,
            speaker_embedding=self._speaker_embedding(found) if with_speaker else None,
        )

    def _speaker_embedding(self, found: Embedded) -> Array:
        """On the default encoder, one pass gives both the emotion and the speaker."""
        part = encoder_part(self.system)
        if part is None:
            return speaker_embedding(ENCODER.extract([found.speech.signal])[0])
        return speaker_embedding(np.asarray(found.embedding.summaries[part]))


def emotion_factors_part(system: System) -> int | None:
    return next((index for index, part in enumerate(system.parts) if part.representation.by_speaker), None)


def _in_order(sides: dict[int, Side]) -> list[Side]:
    """From the sides by their numbers. Only several name their channels."""
    return [replace(sides[number], channel=number + 1 if len(sides) > 1 else None) for number in sorted(sides)]


def column(rows: Sequence[Scored], name: str) -> Array:
    """One field of each."""
    return np.array([getattr(row, name) for row in rows])
