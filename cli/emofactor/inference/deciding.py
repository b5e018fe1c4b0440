"""From scores to probabilities: of a recording alone, or of a batch whose source and speaker factors are estimated."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emofactor.inference.scoring import Scored, Side, column
from emofactor.models.calibration import log_softmax
from emofactor.models.factors import Enrolment
from emofactor.system.system import System
from emofactor.util.arrays import Array

# So little speech of one recording cannot tell its speaker from their emotion. With twice as much, factors count half.
TOO_LITTLE_SECONDS = 15.0


@dataclass(frozen=True)
class Prediction:
    emotion: str  # empty if the model was trained on ratings alone
    probabilities: dict[str, float]
    language: str | None = None  # a two-level model's
    familiarity: float | None = None  # 1 for audio like its training set; towards 0.25 the probabilities flatten
    dimensions: dict[str, float] | None = None  # such as arousal and valence, if the model was trained on them
    emotion_factors: dict[str, float] | None = None  # by emotion, if the model has them (first paper, eq. 3)


@dataclass(frozen=True)
class Decider:
    system: System
    emotions: list[str]  # none for a model of ratings alone
    dimensions: list[str]
    enrolment: Enrolment | None = None  # from a profile
    is_enrolled: bool = False  # the speaker is known, by `enrolment` or in the scores already
    axes: Sequence[str] = ()  # the emotion of each emotion factor

    def of_side(self, side: Side) -> Array:
        """The probabilities of a side, from its own recording only."""
        if side.whole:
            return self._alone([side.whole])[0]
        segments = side.segments
        probabilities = self._alone(segments)
        share = 1 - TOO_LITTLE_SECONDS / column(segments, "seconds").sum()
        if share > 0 and self._estimates_factors:
            probabilities = (1 - share) * probabilities + share * self._together(segments, [0] * len(segments))
        return _mean(segments, probabilities)

    def of_batch(self, sides: Sequence[Side], speakers: Sequence[Hashable]) -> list[Array]:
        """The probabilities of each side, with the factors that all of them give."""
        rows = [row for side in sides for row in side.rows]
        counts = [len(side.rows) for side in sides]
        by_row = [speaker for speaker, count in zip(speakers, counts, strict=True) for _ in range(count)]
        by_side = np.split(self._together(rows, by_row), np.cumsum(counts)[:-1])
        return [_mean(side.rows, own) for side, own in zip(sides, by_side, strict=True)]

    def within_recording(self, segments: Sequence[Scored], speakers: Array) -> Array:
        """(segment, emotion). The segments of one recording are a batch of their speakers."""
        return self._together(segments, speakers.tolist()) if self._estimates_factors else self._alone(segments)

    def prediction(self, side: Side, probabilities: Array) -> Prediction:
        rows = side.rows
        seconds: Counter[str | None] = Counter()
        for row in rows:
            seconds[row.language] += round(100 * row.seconds)
        ratings = _mean(rows, column(rows, "ratings"))
        familiarity = float(_mean(rows, column(rows, "familiarity")))
        found = self.described(probabilities, ratings, familiarity, language=seconds.most_common(1)[0][0])
        if not self.axes:
            return found
        factors = _mean(rows, column(rows, "emotion_factors"))
        return replace(found, emotion_factors=dict(zip(self.axes, factors.tolist(), strict=True)))

    def described(
        self, probabilities: Array, ratings: Array, familiarity: float, language: str | None = None
    ) -> Prediction:
        return Prediction(
            emotion=self.emotions[probabilities.argmax()] if self.emotions else "",
            probabilities=dict(zip(self.emotions, probabilities.tolist(), strict=True)),
            language=language,
            familiarity=familiarity if self.system.familiarity else None,
            dimensions=dict(zip(self.dimensions, ratings.tolist(), strict=True)) or None,
        )

    @property
    def _estimates_factors(self) -> bool:
        return bool(self.system.factors) and not self.is_enrolled

    def _alone(self, rows: Sequence[Scored]) -> Array:
        if not self.emotions:
            return np.zeros((len(rows), 0))
        found = self.system.log_posteriors(column(rows, "scores"), column(rows, "conversation"), self.enrolment)
        return _flattened(rows, found)

    def _together(self, rows: Sequence[Scored], speakers: Sequence[Hashable]) -> Array:
        assert self.system.factors
        conversation = column(rows, "conversation").mean()
        return _flattened(rows, self.system.factors.together(column(rows, "scores"), speakers, conversation))


def _flattened(rows: Sequence[Scored], log_posteriors: Array) -> Array:
    """Probabilities, the flatter the less familiar a row is."""
    return np.exp(log_softmax(column(rows, "familiarity")[:, None] * log_posteriors))


def _mean(rows: Sequence[Scored], values: Array) -> Array:
    seconds = column(rows, "seconds")
    return seconds @ values / seconds.sum()
