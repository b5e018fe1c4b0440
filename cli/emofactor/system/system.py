"""Front ends, representations, speaker normalisation, a back end and its calibration, as one object."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from emofactor.backends.corpus_ridge import CorpusRidge
from emofactor.models import kinds_of_sound, speaker_norm
from emofactor.models.adaptation import Correction
from emofactor.models.calibration import log_softmax
from emofactor.models.corpus_ridge import CorpusModel
from emofactor.models.factor_fitting import assumed_factors
from emofactor.models.factors import USUAL_CONVERSATION, Enrolment, FactorModel
from emofactor.models.familiarity import Familiarity
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.models.stats import Stats
from emofactor.models.variety import Variety
from emofactor.system import training
from emofactor.system.classifier import IMPOSSIBLE, Classifier, ClassifierSettings, OneLevel, TwoLevels
from emofactor.system.parts import Embedding, Part, Summary
from emofactor.system.scores import Scores
from emofactor.system.training import TrainingSet, TrainingVectors
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache

USUAL_RIDGE_SCALE = 6.0  # about what calibration gives; for a model that has none


class KindsOfSound(NamedTuple):
    """For each row. None where the system has not learnt it."""

    style: Array | None = None
    speechness: Array | None = None


@dataclass(frozen=True)
class System:
    """Under one speaker normalisation. `embed` turns speech into vectors, and `score` turns vectors into scores."""

    settings: ClassifierSettings
    classifier: Classifier
    # For each representation: the training variance if it is `pooled`, the usual neutral vector if `enrolled`.
    speaker_priors: list[Array] = field(default_factory=list)
    familiarity: Familiarity | None = None
    neutral: int | None = None  # the number of the neutral class
    variety: Variety | None = None  # the general model's test for recordings of one speaker
    trained_on: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # digests of audio
    # Only a saved model has these. The stages bring their vectors from archives, and calibrate later.
    parts: list[Part] = field(default_factory=list)
    scale: float = 1.0
    fitted_factors: FactorModel | None = None  # of its calibrated scores
    corrections: list[Correction] = field(default_factory=list)  # from `adapt`, applied in turn

    @classmethod
    def fit(
        cls, settings: ClassifierSettings, vectors: TrainingVectors, known: TrainingSet, seed: int, cache: Cache
    ) -> Self:
        trainer = training.Trainer(settings, vectors, known, seed, cache)
        system = cls(settings, trainer.classifier(), trainer.speaker_priors, trainer.familiarity())
        if known.neutral not in system.classes or known.languages:
            return system
        return replace(system, neutral=system.classes.index(known.neutral))

    @property
    def classes(self) -> list[str]:
        return self.corrections[-1].classes if self.corrections else self.classifier.classes

    @property
    def longest_seconds(self) -> float:
        """It scores this much speech at once, and more by segments. 0 means any amount."""
        backend = self.settings.backend
        return backend.longest_seconds if isinstance(backend, CorpusRidge) else 0

    @cached_property
    def factors(self) -> FactorModel | None:
        """The source and speaker factors of its calibrated scores. Ratings, and two levels, have none."""
        if self.fitted_factors:
            return self.fitted_factors
        if self._corpus_model and self._corpus_model.factors and not self.corrections:
            return self._corpus_model.factors
        if not isinstance(self.classifier, OneLevel) or self.classifier.limits is not None:
            return None
        is_uncalibrated_ridge = self.settings.backend.regresses and self.scale == 1 and not self.corrections
        return assumed_factors(len(self.classes), self.neutral, USUAL_RIDGE_SCALE if is_uncalibrated_ridge else 1)

    @property
    def enrols_by_factors(self) -> bool:
        """Whether a profile gives it a speaker factor. Emotion factors have an enrolled system of their own."""
        by_speaker = any(part.representation.by_speaker for part in self.parts)
        is_meant_to = self.settings.speaker_scaling or self.settings.backend.across_corpora or bool(self.corrections)
        return is_meant_to and not by_speaker and not self.speaker_priors and self.neutral is not None

    def embed(self, signal: Array) -> Embedding:
        """Of one window of speech. Add the embeddings of a recording's windows."""
        return Embedding([part.summarise(signal) for part in self.parts], len(signal))

    def vectors(self, embedding: Embedding, enrolment: list[Summary] | None = None) -> list[Array]:
        """One row for each representation."""
        if enrolment:
            return list(map(Part.vector, self.parts, embedding.summaries, enrolment))
        return list(map(Part.vector, self.parts, embedding.summaries))

    def enrol(self, embeddings: list[Embedding]) -> list[Summary]:
        """From a speaker's neutral recordings: pooled statistics for emotion factors, and else the mean vector."""
        enrolment: list[Summary] = []
        for index, part in enumerate(self.parts):
            summaries = [embedding.summaries[index] for embedding in embeddings]
            if part.representation.by_speaker:
                statistics = Stats.joined([summary for summary in summaries if isinstance(summary, Stats)])
                enrolment.append(statistics.pool([range(len(statistics))]))
            else:
                enrolment.append(np.concatenate([part.vector(summary) for summary in summaries]).mean(axis=0))
        return enrolment

    def score(
        self, vectors: list[Array], speakers: Speakers = NOBODY, enrolment: list[Summary] | None = None
    ) -> Scores:
        """A speaker is known from the other rows, by `speakers`, or from a profile's `enrolment`."""
        kinds = self._kinds_of_sound(vectors)
        familiarity = self._familiarity(vectors, kinds)
        if self.speaker_priors and enrolment:
            vectors = self._enrolled(vectors, [np.asarray(mean)[None] for mean in enrolment])
        elif self.speaker_priors and speakers.neutral is not None:
            vectors = self._enrolled(vectors, [speaker_norm.enrolled_means(part, speakers) for part in vectors])
        else:
            vectors = training.pooled(vectors, speakers, self.speaker_priors)
        if self.speaker_priors:  # the vectors may have changed
            kinds = self._kinds_of_sound(vectors)
        languages = self.classifier.identify(vectors) if isinstance(self.classifier, TwoLevels) else None
        return Scores(self.classes, self._raw(vectors), familiarity, languages, self._conversation(vectors, kinds))

    def log_posteriors(self, scores: Array, conversation: Array, enrolment: Enrolment | None = None) -> Array:
        """From calibrated scores, each recording alone."""
        if self.factors and (enrolment or self.factors.conversation is not None):
            return self.factors.alone(scores, enrolment, conversation)
        return log_softmax(np.where(scores <= self.scale * IMPOSSIBLE, -np.inf, scores))

    @property
    def tells_speech(self) -> bool:
        """Whether it has learnt to tell speech from other sounds."""
        return bool(self._corpus_model and self._corpus_model.speechness)

    def speechness(self, vectors: list[Array]) -> Array:
        """For each row: about 1 for speech, and 0 for other sounds."""
        assert self._corpus_model and self._corpus_model.speechness
        return self._corpus_model.speechness.score(self.inputs(vectors))[:, 0]

    def inputs(self, vectors: list[Array]) -> Array:
        """The vectors as the back end's weights see them. Corrections learn on these."""
        assert isinstance(self.classifier, OneLevel)
        return self.classifier.inputs(vectors)

    @property
    def _corpus_model(self) -> CorpusModel | None:
        scorer = self.classifier.scorer if isinstance(self.classifier, OneLevel) else None
        return scorer if isinstance(scorer, CorpusModel) else None

    def _kinds_of_sound(self, vectors: list[Array]) -> KindsOfSound:
        model = self._corpus_model
        if not model or not (model.style or model.speechness):
            return KindsOfSound()
        inputs = self.inputs(vectors)
        return KindsOfSound(
            style=model.style.score(inputs)[:, 0] if model.style else None,
            speechness=model.speechness.score(inputs)[:, 0] if model.speechness else None,
        )

    def _familiarity(self, vectors: list[Array], kinds: KindsOfSound) -> Array:
        """The least that any of its measures gives."""
        found = [self.familiarity.of(vectors) if self.familiarity else np.ones(len(vectors[0]))]
        if kinds.style is not None:
            found.append(kinds_of_sound.familiarity_by_style(kinds.style))
        if kinds.speechness is not None:
            found.append(kinds_of_sound.familiarity_by_speechness(kinds.speechness))
        return np.min(found, axis=0)

    def _conversation(self, vectors: list[Array], kinds: KindsOfSound) -> Array:
        if kinds.style is None:
            return np.full(len(vectors[0]), USUAL_CONVERSATION)
        return kinds_of_sound.conversation_prior(kinds.style)

    def _raw(self, vectors: list[Array]) -> Array:
        raw = self.classifier.score(vectors)
        if self.corrections:
            inputs = self.inputs(vectors)
            for correction in self.corrections:
                raw = correction.apply(self.scale * raw, inputs) / self.scale
        return raw

    def _enrolled(self, vectors: list[Array], means: list[Array]) -> list[Array]:
        """For a back end trained as `enrolled`. `means` are those of the speaker's neutral recordings."""
        weight = self.settings.enrolment_weight
        triples = zip(vectors, means, self.speaker_priors, strict=True)
        return [speaker_norm.relative_to(part, mean, usual, weight) for part, mean, usual in triples]
