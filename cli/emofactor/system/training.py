"""The steps of `System.fit`, on vectors that fit in memory or a block at a time."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emofactor.models import speaker_norm
from emofactor.models.examples import NO_LABEL, Examples, Origins
from emofactor.models.familiarity import Familiarity, fit_familiarity
from emofactor.models.ridge import Block, Design, Shared, Streamed, Subset
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.system.classifier import Classifier, ClassifierSettings, Fusion, OneClass, OneLevel, TwoLevels
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache
from emofactor.util.fingerprint import fingerprint

HELD_VALUES = 160_000_000  # more vectors than this are streamed, if the back end can
SAMPLE_ROWS = 3_000  # of streamed vectors; means and variances need no more


@dataclass(frozen=True)
class TrainingVectors:
    key: Hashable  # equal keys mean equal vectors
    count: int
    width: int  # of all representations, side by side
    read: Callable[[Array], list[Array]]  # row numbers -> (row, value) for each representation
    portable_columns: Array | None = None  # those that carry over from corpus to corpus; by default all


class Provenance(NamedTuple):
    """Where each row comes from. Only a back end that learns across corpora needs the last three."""

    speakers: Sequence[str]
    recordings: Sequence[str]  # a degraded copy has the name of its original
    corpora: Sequence[str] = ()
    conditions: Sequence[str] = ()
    votes: Sequence[str] = ()  # the emotion that listeners heard, or empty


class TrainingSet(NamedTuple):
    """What training may know of each row."""

    speakers: Speakers = NOBODY  # for speaker normalisation
    labels: Sequence[str] = ()  # a row with an empty label teaches no class
    languages: Sequence[str] | None = None  # for two levels
    provenance: Provenance | None = None  # to learn what is familiar
    ratings: dict[str, list[float]] | None = None  # by dimension, in place of labels; NaN where there is none
    neutral: str = "neutral"


def pooled(vectors: list[Array], speakers: Speakers, variances: list[Array]) -> list[Array]:
    """Standardised by speaker, if the speakers are pooled."""
    if not speakers.pooled or not variances:
        return vectors
    pairs = zip(vectors, variances, strict=True)
    return [speaker_norm.standardised(part, speakers.numbers, variance) for part, variance in pairs]


@dataclass
class Trainer:
    """`none`, `enrolled` and the calibration's folds have much work in common. The cache lets them share it."""

    settings: ClassifierSettings
    vectors: TrainingVectors
    known: TrainingSet
    seed: int
    cache: Cache

    @cached_property
    def speaker_priors(self) -> list[Array]:
        speakers = self.known.speakers.take(self._held_rows)
        if not speakers.numbers:
            return []
        if speakers.neutral is None:
            return [part.var(axis=0) for part in self._held]
        return [speaker_norm.usual_neutral(part, speakers.neutral) for part in self._held]

    def familiarity(self) -> Familiarity | None:
        provenance = self.known.provenance
        if provenance is None:
            return None
        if self.settings.backend.across_corpora:  # a whole corpus left out counts as familiar
            labelled = np.array(self.known.labels) != ""
            return fit_familiarity([part[labelled] for part in self._held], np.array(provenance.corpora)[labelled])
        speakers = np.array(provenance.speakers)[self._held_rows]
        recordings = np.array(provenance.recordings)[self._held_rows]
        key = "familiarity", self._held_key, fingerprint(provenance)
        return self.cache.get(key, lambda: fit_familiarity(self._held, speakers, recordings))

    def classifier(self) -> Classifier:
        known = self.known
        inputs = self.settings, self.seed, self._pooled_speakers, known.labels, known.languages, known.ratings
        if self.settings.backend.across_corpora:
            return self._across_corpora()
        return self.cache.get(("classifier", self.vectors.key, fingerprint(*inputs)), self._fit_classifier)

    def _fit_classifier(self) -> Classifier:
        labels = np.array(self.known.labels)
        if self._streams:
            return self._streamed()
        if self.known.ratings:
            fusion = Fusion.fit(self.settings, self._held, labels)
            return self._rater(fusion, fusion.apply(self._held))
        if self.known.languages:
            return self._two_levels(self._normalised(), labels, np.array(self.known.languages))
        if self.settings.shares_gram:
            key = "gram", self._held_key, fingerprint(self.settings, self._pooled_speakers)
            fusion, shared = self.cache.get(key, self._fused_without_labels)
            rows = np.flatnonzero(labels != "")
            return self._on_fused(fusion, Subset(shared, rows), labels[rows])
        return self._one_level(self._normalised(), labels)

    def _one_level(self, parts: list[Array], labels: Array) -> Classifier:
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            return OneClass(classes.tolist())
        fusion = Fusion.fit(self.settings, parts, numbers)
        return self._on_fused(fusion, fusion.apply(parts), labels)

    def _two_levels(self, parts: list[Array], labels: Array, languages: Array) -> TwoLevels:
        first = self._one_level(parts, languages)
        second = []
        for language in first.classes:
            rows = languages == language
            second.append(self._one_level([part[rows] for part in parts], labels[rows]))
        return TwoLevels(np.unique(labels).tolist(), first, second)

    def _on_fused(self, fusion: Fusion, fused: Design, labels: Array) -> OneLevel:
        classes, numbers = np.unique(labels, return_inverse=True)
        return OneLevel(classes.tolist(), fusion, self.settings.backend.fit(fused, Examples(numbers), self.seed))

    def _rater(self, fusion: Fusion, fused: Design) -> OneLevel:
        ratings = self._ratings
        limits = np.array([np.nanmin(ratings, axis=0), np.nanmax(ratings, axis=0)])
        return OneLevel(list(self.known.ratings or ()), fusion, self.settings.backend.regress(fused, ratings), limits)

    def _across_corpora(self) -> OneLevel:
        provenance = self.known.provenance
        assert provenance
        classes = sorted(set(self.known.labels) - {""})

        def numbers(names: Sequence[str]) -> Array:
            return np.array([classes.index(name) if name in classes else NO_LABEL for name in names])

        columns = self.vectors.portable_columns
        origins = Origins(
            corpora=np.array(provenance.corpora),
            speakers=np.array(provenance.speakers),
            recordings=np.array(provenance.recordings),
            conditions=np.array(provenance.conditions),
            votes=numbers(provenance.votes),
            columns=np.arange(self.vectors.width) if columns is None else columns,
        )
        neutral = classes.index(self.known.neutral) if self.known.neutral in classes else None
        examples = Examples(numbers(self.known.labels), neutral, origins)
        fusion = Fusion.fit(self.settings, self._held, examples.labels)
        return OneLevel(classes, fusion, self.settings.backend.fit(fusion.apply(self._held), examples, self.seed))

    def _streamed(self) -> OneLevel:
        """The scaling learns from a sample, and the back end from every row."""
        speakers = self._pooled_speakers
        fusion = Fusion.fit(self.settings, self._normalised(), self._sample_labels())

        def blocks() -> Iterator[Block]:
            for rows in speakers.blocks(self.vectors.count):
                parts = pooled(self.vectors.read(rows), speakers.take(rows), self.speaker_priors)
                yield Block(rows, fusion.apply(parts))

        width = fusion.apply([part[:1] for part in self._held]).shape[1]
        fused = Streamed((self.vectors.count, width), blocks)
        if self.known.ratings:
            return self._rater(fusion, fused)
        return self._on_fused(fusion, fused, np.array(self.known.labels))

    def _sample_labels(self) -> Array:
        labels = np.array(self.known.labels or [""] * self.vectors.count)
        return np.unique(labels[self._held_rows], return_inverse=True)[1]

    def _fused_without_labels(self) -> tuple[Fusion, Shared]:
        parts = self._normalised()
        fusion = Fusion.fit(self.settings, parts, labels=np.zeros(0))
        return fusion, Shared(fusion.apply(parts))

    def _normalised(self) -> list[Array]:
        return pooled(self._held, self._pooled_speakers.take(self._held_rows), self.speaker_priors)

    @property
    def _pooled_speakers(self) -> Speakers:
        """Enrolment changes only the scoring, so `enrolled` trains as `none` does."""
        return self.known.speakers if self.known.speakers.pooled else NOBODY

    @property
    def _ratings(self) -> Array:
        """(row, dimension)"""
        return np.array(list((self.known.ratings or {}).values())).T

    @cached_property
    def _streams(self) -> bool:
        too_large = self.vectors.count * self.vectors.width > HELD_VALUES
        return too_large and self.settings.backend.streams and not self.known.languages and "" not in self.known.labels

    @cached_property
    def _held_rows(self) -> Array:
        """The rows that are in memory: all, or a sample that has every class."""
        if not self._streams:
            return np.arange(self.vectors.count)
        kinds = np.isnan(self._ratings) if self.known.ratings else np.array(self.known.labels)
        _, one_of_each = np.unique(kinds, return_index=True, axis=0)
        drawn = np.random.default_rng(self.seed).permutation(self.vectors.count)[:SAMPLE_ROWS]
        return np.union1d(drawn, one_of_each)

    @cached_property
    def _held_key(self) -> Hashable:
        return self.vectors.key, self._held_rows.tobytes()

    @cached_property
    def _held(self) -> list[Array]:
        return self.cache.get(("vectors", self._held_key), lambda: self.vectors.read(self._held_rows))
