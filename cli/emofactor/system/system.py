"""Front ends, representations, speaker normalisation, a back end and its calibration, as one object."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from emofactor.features import FrontEnd
from emofactor.features.pooling import pool
from emofactor.models import adaptation, calibration, familiarity
from emofactor.models import speaker_norm as norms
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation
from emofactor.system import classifier
from emofactor.system.classifier import ClassifierSettings
from emofactor.util.arrays import Array, Settings, Tree

FOREIGN_FAMILIARITY = (0.6, 1.0)  # at the first, a recording is from another corpus; at the second, from ours


class Part(NamedTuple):
    """One way from audio to a vector. A system may fuse several."""

    front_end: FrontEnd
    representation: Representation
    fitted: Fitted | None

    def measure(self, signal: Array) -> Array | Stats:
        """Frames become statistics at once, so that memory does not grow with a recording."""
        features = self.front_end.extract([signal])
        return Stats.of(self.fitted.ubm, features) if self.fitted else features[0]

    def finish(self, pooled: Array | Stats) -> Array | Stats:
        """One row of vectors, or the statistics that still wait for a speaker."""
        if not isinstance(pooled, Stats):
            return pooled[None]
        assert self.fitted
        return pooled if self.representation.by_speaker else self.representation.alone(self.fitted, pooled)

    def vectors(self, observed: Array | Stats, profile: Tree) -> Array:
        if not isinstance(observed, Stats):
            return observed
        assert self.fitted
        if profile:
            return self.representation.enrolled(self.fitted, observed, Stats(**profile) + observed)
        return self.representation.alone(self.fitted, observed)


class Scores(NamedTuple):
    classes: list[str]
    raw: Array  # (recording, class)
    familiarity: Array  # (recording,): 1 if it resembles the training set, and less the less it does
    languages: list[str] | None = None  # a two-level system's

    def on(self, classes: list[str]) -> Array:
        """In the columns of `classes`; -inf for those that the back end never saw."""
        table = np.full((len(self.raw), len(classes)), -np.inf)
        possible = np.where(self.raw <= classifier.IMPOSSIBLE, -np.inf, self.raw)
        table[:, [classes.index(name) for name in self.classes]] = possible
        return table

    def log_probabilities(self, scale: float, classes: list[str]) -> Array:
        return calibration.log_softmax(scale * self.familiarity[:, None] * self.on(classes))


@dataclass(frozen=True)
class System:
    """Under one speaker normalisation. The stages bring vectors from archives, and so need no `parts`."""

    settings: ClassifierSettings
    tree: Tree
    scale: float = 1.0
    parts: list[Part] = field(default_factory=list)
    adaptations: list[Tree] = field(default_factory=list)  # corrections of the calibrated scores, in turn

    @classmethod
    def restore(cls, settings: Settings, tree: Tree) -> Self:
        """From a saved model's settings, and its arrays for one speaker normalisation."""
        parts = []
        for index, entry in enumerate(settings["representations"]):
            representation, learnt = Representation.of(entry), tree["representations"][str(index)]
            front_end = FrontEnd.of(settings["features"][index])
            fitted = Fitted(learnt, representation.subspaces) if representation.learns else None
            if fitted and fitted.ubm.means.shape[1] != front_end.width():
                raise ValueError("its front end does not fit its UBM")
            parts.append(Part(front_end, representation, fitted))
        adaptations = [tree["adaptations"][str(turn)] for turn in range(len(tree.get("adaptations", ())))]
        return cls(
            ClassifierSettings(**settings["classifier"]), tree["classifier"], float(tree["scale"]), parts, adaptations
        )

    @property
    def _last(self) -> Tree:
        return self.adaptations[-1] if self.adaptations else self.tree

    @property
    def classes(self) -> list[str]:
        return list(self._last["classes"])

    @property
    def corrects_for_profiles(self) -> bool:
        """Whether it takes a profile without having been trained for enrolment."""
        return "usual" in self._last and not any(part.representation.by_speaker for part in self.parts)

    def score(self, vectors: list[Array], speakers: Speakers = NOBODY, profile: Tree | None = None) -> Scores:
        """A speaker is known from the other rows, by `speakers`, or from a profile."""
        weights = familiarity.familiarity(self.tree.get("familiarity", {}), vectors)
        priors = [self.tree["speaker_priors"][str(index)] for index in range(len(self.tree["speaker_priors"]))]
        if profile and (priors or self.corrects_for_profiles):
            raw = self._enrolled(
                vectors, [profile[str(index)]["mean"][None] for index in range(len(vectors))], priors, weights
            )
        elif priors and speakers.neutral is not None:
            raw = self._enrolled(vectors, [norms.enrolled_means(part, speakers) for part in vectors], priors, weights)
        else:
            vectors = [norms.standardised(*own) for own in zip(vectors, repeat(speakers.voices), priors)] or vectors
            raw = self._raw(vectors)
        if "language" not in self.tree:
            return Scores(self.classes, raw, weights)
        identified = classifier.identify(self.tree, vectors, self.settings)
        return Scores(self.classes, raw, weights, list(self.tree["language"]["classes"][identified]))

    def _raw(self, vectors: list[Array]) -> Array:
        raw = classifier.score(self.tree, vectors, self.settings)
        inputs = classifier.inputs(self.tree, vectors, self.settings) if self.adaptations else raw
        for correction in self.adaptations:
            raw = adaptation.correct(correction, self.scale * raw, inputs) / self.scale
        return raw

    def _enrolled(self, vectors: list[Array], known: list[Array], usual: list[Array], familiar: Array) -> Array:
        """Less a share of how the speaker's neutral speech differs from the usual."""
        weight = self.settings.enrolment_weight
        if not usual:
            typical = self._last["usual"] / self.scale
            return self._raw(vectors) - adaptation.profile_offset(
                self._raw(known), typical, self._last["neutral"], weight
            )
        raw = self._raw([norms.relative_to(*own, weight) for own in zip(vectors, known, usual, strict=True)])
        foreign = np.interp(familiar, FOREIGN_FAMILIARITY, (1, 0))
        if foreign.any() and "neutral" in self.tree:  # a back end of format 1 does not say which class that is
            own, typical = self._raw(known), self._raw([part[None] for part in usual])
            undone = weight * (own - typical) - adaptation.profile_offset(own, typical, self.tree["neutral"], weight)
            raw += undone * foreign[:, None]
        return raw

    def basis(self, observed: list[Array | Stats]) -> tuple[Array, Array]:
        """What adaptation learns from, for one recording: its calibrated scores, and the back end's inputs."""
        vectors = [part.vectors(own, {}) for part, own in zip(self.parts, observed, strict=True)]
        return self.scale * self._raw(vectors)[0], classifier.inputs(self.tree, vectors, self.settings)[0]

    def observe(self, signals: Iterable[Array]) -> list[Array | Stats]:
        """What each part makes of one recording, given as its pieces of speech."""
        pooled: list[Array | Stats] = []
        length = 0
        for signal in signals:
            own = [part.measure(signal) for part in self.parts]
            pooled = [pool(pair, [length, len(signal)]) for pair in zip(pooled, own, strict=True)] if length else own
            length += len(signal)
        return [part.finish(own) for part, own in zip(self.parts, pooled, strict=True)]

    def evaluate(self, observed: list[Array | Stats], profile: Tree | None = None) -> Scores:
        """From what each part observed of new recordings."""
        vectors = [
            part.vectors(own, profile[str(index)] if profile else {})
            for index, (part, own) in enumerate(zip(self.parts, observed, strict=True))
        ]
        return self.score(vectors, profile=profile)
