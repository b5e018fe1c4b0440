"""Front ends, representations, speaker normalisation, a back end and its calibration, as one object."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from emofactor.models import adaptation, speaker_norm
from emofactor.models.adaptation import Correction
from emofactor.models.corpus_ridge import CorpusModel
from emofactor.models.familiarity import Familiarity
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.models.stats import Stats
from emofactor.models.variety import Variety
from emofactor.system import training
from emofactor.system.classifier import Classifier, ClassifierSettings, OneLevel, TwoLevels
from emofactor.system.parts import Embedding, Part, Summary
from emofactor.system.scores import Scores
from emofactor.system.training import TrainingSet, TrainingVectors
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache

FOREIGN_FAMILIARITY = (0.6, 1.0)  # at the first, a recording is from another corpus; at the second, from ours


@dataclass(frozen=True)
class System:
    """Under one speaker normalisation. `embed` turns speech into vectors, and `score` turns vectors into scores."""

    settings: ClassifierSettings
    classifier: Classifier
    # For each representation: the training variance if it is `pooled`, the usual neutral vector if `enrolled`.
    speaker_priors: list[Array] = field(default_factory=list)
    familiarity: Familiarity | None = None
    neutral: int | None = None  # the number of the neutral class
    usual_neutral: Array | None = None  # the calibrated scores that a profile's are compared with
    variety: Variety | None = None  # the general model's test for recordings of one speaker
    trained_on: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # digests of audio
    # Only a saved model has these. The stages bring their vectors from archives, and calibrate later.
    parts: list[Part] = field(default_factory=list)
    scale: float = 1.0
    corrections: list[Correction] = field(default_factory=list)  # from `adapt`, applied in turn

    @classmethod
    def fit(
        cls, settings: ClassifierSettings, vectors: TrainingVectors, known: TrainingSet, seed: int, cache: Cache
    ) -> Self:
        trainer = training.Trainer(settings, vectors, known, seed, cache)
        system = cls(settings, trainer.classifier(), trainer.speaker_priors, trainer.familiarity())
        if known.neutral not in system.classes or known.languages:
            return system
        system = replace(system, neutral=system.classes.index(known.neutral))
        if settings.backend.across_corpora:  # its scores are calibrated already, so it can take profiles
            neutral_rows = np.flatnonzero(np.array(known.labels) == known.neutral)
            scores = system.classifier.score(vectors.read(neutral_rows))
            system = replace(system, usual_neutral=adaptation.usual_neutral(scores))
        return system

    @property
    def classes(self) -> list[str]:
        return self.corrections[-1].classes if self.corrections else self.classifier.classes

    @property
    def corrects_for_profiles(self) -> bool:
        """Whether it takes a profile without having been trained for enrolment."""
        return self.usual_neutral is not None and not any(part.representation.by_speaker for part in self.parts)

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
        familiarity = self.familiarity.of(vectors) if self.familiarity else np.ones(len(vectors[0]))
        if enrolment and (self.speaker_priors or self.corrects_for_profiles):
            raw = self._enrolled(vectors, [np.asarray(mean)[None] for mean in enrolment], familiarity)
        elif self.speaker_priors and speakers.neutral is not None:
            means = [speaker_norm.enrolled_means(part, speakers) for part in vectors]
            raw = self._enrolled(vectors, means, familiarity)
        else:
            vectors = training.pooled(vectors, speakers, self.speaker_priors)
            raw = self._raw(vectors)
        languages = self.classifier.identify(vectors) if isinstance(self.classifier, TwoLevels) else None
        return Scores(self.classes, raw, familiarity, languages)

    def inputs(self, vectors: list[Array]) -> Array:
        """The vectors as the back end's weights see them. Corrections learn on these."""
        assert isinstance(self.classifier, OneLevel)
        return self.classifier.inputs(vectors)

    def without_conversation(self) -> Self:
        """The general model decides for each segment whether it is conversation, which adds noise within one call."""
        if not isinstance(self.classifier, OneLevel) or not isinstance(self.classifier.scorer, CorpusModel):
            return self
        scorer = replace(self.classifier.scorer, conversation=None)
        return replace(self, classifier=replace(self.classifier, scorer=scorer))

    def _raw(self, vectors: list[Array]) -> Array:
        raw = self.classifier.score(vectors)
        if self.corrections:
            inputs = self.inputs(vectors)
            for correction in self.corrections:
                raw = correction.apply(self.scale * raw, inputs) / self.scale
        return raw

    def _enrolled(self, vectors: list[Array], means: list[Array], familiarity: Array) -> Array:
        """Subtracts part of the speaker's neutral offset. `means` are those of their neutral recordings."""
        weight = self.settings.enrolment_weight
        if not self.speaker_priors:
            assert self.usual_neutral is not None and self.neutral is not None
            usual = self.usual_neutral / self.scale
            return self._raw(vectors) - adaptation.profile_offset(self._raw(means), usual, self.neutral, weight)
        triples = zip(vectors, means, self.speaker_priors, strict=True)
        raw = self._raw([speaker_norm.relative_to(part, mean, usual, weight) for part, mean, usual in triples])
        foreign = np.interp(familiarity, FOREIGN_FAMILIARITY, (1, 0))
        if foreign.any() and self.neutral is not None:  # a back end of format 1 does not say which class that is
            own = self._raw(means)
            usual = self._raw([prior[None] for prior in self.speaker_priors])
            too_much = weight * (own - usual) - adaptation.profile_offset(own, usual, self.neutral, weight)
            raw += too_much * foreign[:, None]
        return raw
