"""From a system's vectors to scores: scaling, fusion, and one back end or two levels of them."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from emofactor.backends import Backend, Scorer
from emofactor.backends.scaling import Scaling, fit_scaling
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Section
from emofactor.util.records import from_tree, numbered, to_tree

IMPOSSIBLE = -1e6  # the score of a class that the identified language's model lacks


class ClassifierSettings(Section):
    backend: Annotated[SerializeAsAny[Backend], BeforeValidator(Backend.of)]
    scaling: str
    select: int
    emphasis: tuple[float, ...]  # for each representation
    speaker_scaling: bool
    enrolment_weight: float

    @property
    def shares_gram(self) -> bool:
        """Whether fits on several parts of one set can use one Gram matrix."""
        return self.backend.streams and self.scaling != "none" and not self.select


@dataclass(frozen=True)
class Fusion:
    """Makes one vector of those of several representations. `parts` holds (recording, value) for each of them."""

    settings: ClassifierSettings
    scalings: list[Scaling]

    @classmethod
    def fit(cls, settings: ClassifierSettings, parts: list[Array], labels: Array) -> Self:
        """Only a selection of columns uses the labels."""
        return cls(settings, [fit_scaling(part, labels, settings.scaling, settings.select) for part in parts])

    def apply(self, parts: list[Array]) -> Array:
        """Side by side, each representation with the same total weight however wide it is."""
        scaled = [own.apply(part, self.settings.scaling) for own, part in zip(self.scalings, parts, strict=True)]
        mean_width = sum(part.shape[1] for part in scaled) / len(scaled)
        for part, emphasis in zip(scaled, self.settings.emphasis, strict=True):
            weights = np.linspace(0, 1, part.shape[1] + 1)[1:] ** emphasis
            part *= np.sqrt(mean_width * weights / weights.sum()).astype(part.dtype)
        return np.hstack(scaled) if len(scaled) > 1 else scaled[0]


@dataclass(frozen=True)
class OneLevel:
    classes: list[str]  # for ratings, the dimensions
    fusion: Fusion
    scorer: Scorer
    limits: Array | None = None  # of ratings: (least and greatest, dimension)

    def score(self, parts: list[Array]) -> Array:
        """(recording, class)"""
        scores = self.scorer.score(self.fusion.apply(parts)).astype(np.float64)
        return scores if self.limits is None else np.clip(scores, *self.limits)

    def inputs(self, parts: list[Array]) -> Array:
        """The vectors as the back end's weights see them."""
        return self.fusion.settings.backend.inputs(self.scorer, self.fusion.apply(parts))

    def to_tree(self) -> Tree:
        tree = {"classes": self.classes, "scaling": to_tree(self.fusion.scalings), "backend": to_tree(self.scorer)}
        return tree if self.limits is None else tree | {"range": self.limits}


@dataclass(frozen=True)
class OneClass:
    """Where the training set, or one language of it, holds a single class."""

    classes: list[str]

    def score(self, parts: list[Array]) -> Array:
        return np.zeros((len(parts[0]), 1))

    def to_tree(self) -> Tree:
        return {"classes": self.classes}


@dataclass(frozen=True)
class TwoLevels:
    """The second paper's system: first the language, then that language's own model of the emotions."""

    classes: list[str]
    language: "Classifier"
    emotion: "list[Classifier]"  # for each language

    def identify(self, parts: list[Array]) -> list[str]:
        return [self.language.classes[number] for number in self.language.score(parts).argmax(axis=1)]

    def score(self, parts: list[Array]) -> Array:
        """A wrongly identified language gets the wrong model."""
        identified = self.language.score(parts).argmax(axis=1)
        scores = np.full((len(identified), len(self.classes)), IMPOSSIBLE)
        for number in np.unique(identified):
            rows = np.flatnonzero(identified == number)
            level = self.emotion[number]
            columns = [self.classes.index(name) for name in level.classes]
            scores[rows[:, None], columns] = level.score([part[rows] for part in parts])
        return scores

    def to_tree(self) -> Tree:
        emotion = {str(number): level.to_tree() for number, level in enumerate(self.emotion)}
        return {"classes": self.classes, "language": self.language.to_tree(), "emotion": emotion}


Classifier = OneLevel | OneClass | TwoLevels


def read_classifier(settings: ClassifierSettings, tree: Tree) -> Classifier:
    """From what `to_tree` wrote."""
    classes = np.asarray(tree["classes"]).tolist()
    if "language" in tree:
        emotion = [read_classifier(settings, level) for level in numbered(tree["emotion"])]
        return TwoLevels(classes, read_classifier(settings, tree["language"]), emotion)
    if len(classes) == 1 and "backend" not in tree:
        return OneClass(classes)
    fusion = Fusion(settings, [from_tree(Scaling, scaling) for scaling in numbered(tree["scaling"])])
    return OneLevel(classes, fusion, from_tree(settings.backend.scorer, tree["backend"]), tree.get("range"))
