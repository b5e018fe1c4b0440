"""From a system's vectors to class scores: scaling, fusion, and one back end or two levels of them."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from emofactor.backends import Backend, scaling
from emofactor.models.ridge import Shared, Subset
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Section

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


def fit(
    parts: list[Array], labels: Sequence[str], languages: Sequence[str] | None, settings: ClassifierSettings, seed: int
) -> Tree:
    """`parts` holds (recording, value) for each representation."""
    if languages is None:
        return _fit_level(parts, labels, settings, seed)
    first = _fit_level(parts, languages, settings, seed)
    second = {}
    for index, language in enumerate(first["classes"]):
        rows = np.flatnonzero(np.array(languages) == language)
        second[str(index)] = _fit_level([part[rows] for part in parts], np.array(labels)[rows].tolist(), settings, seed)
    return {"classes": np.unique(labels), "language": first, "emotion": second}


def fit_ratings(parts: list[Array], ratings: Array, dimensions: Sequence[str], settings: ClassifierSettings) -> Tree:
    """Its `classes` are the dimensions, and its scores their ratings."""
    scalings = {str(i): scaling.fit(part, np.zeros(0), settings.scaling, 0) for i, part in enumerate(parts)}
    tree: Tree = {"classes": np.array(dimensions), "scaling": scalings, "range": span_of(ratings)}
    return tree | {"backend": settings.backend.regress(fused(tree, parts, settings), ratings)}


def span_of(ratings: Array) -> Array:
    return np.array([np.nanmin(ratings, axis=0), np.nanmax(ratings, axis=0)])


def score(tree: Tree, parts: list[Array], settings: ClassifierSettings) -> Array:
    """(recording, class), in the order of tree['classes']. A wrongly identified language gets the wrong model."""
    if "range" in tree:
        return np.clip(_score_level(tree, parts, settings), *tree["range"])
    if "language" not in tree:
        return _score_level(tree, parts, settings)
    identified = identify(tree, parts, settings)
    scores = np.full((len(identified), len(tree["classes"])), IMPOSSIBLE)
    for index in np.unique(identified):
        rows, level = np.flatnonzero(identified == index), tree["emotion"][str(index)]
        columns = [list(tree["classes"]).index(name) for name in level["classes"]]
        scores[rows[:, None], columns] = _score_level(level, [part[rows] for part in parts], settings)
    return scores


def inputs(tree: Tree, parts: list[Array], settings: ClassifierSettings) -> Array:
    """The vectors as the back end's weights see them."""
    return settings.backend.inputs(tree["backend"], fused(tree, parts, settings))


def identify(tree: Tree, parts: list[Array], settings: ClassifierSettings) -> Array:
    return _score_level(tree["language"], parts, settings).argmax(axis=1)


def _fit_level(parts: list[Array], labels: Sequence[str], settings: ClassifierSettings, seed: int) -> Tree:
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        return {"classes": classes}
    tree: Tree = {"classes": classes, "scaling": _scalings(parts, numbers, settings)}
    return tree | {"backend": settings.backend.fit(fused(tree, parts, settings), numbers, seed)}


def _scalings(parts: list[Array], labels: Array, settings: ClassifierSettings) -> Tree:
    return {str(i): scaling.fit(part, labels, settings.scaling, settings.select) for i, part in enumerate(parts)}


def scaled_for_folds(parts: list[Array], settings: ClassifierSettings) -> tuple[Tree, Shared]:
    """All of the fit that needs no labels, if the settings `shares_gram`."""
    tree = {"scaling": _scalings(parts, np.zeros(0), settings)}
    return tree, Shared(fused(tree, parts, settings))


def fit_fold(tree: Tree, shared: Shared, labels: Sequence[str], settings: ClassifierSettings, seed: int) -> Tree:
    """On the rows that have a label."""
    rows = np.flatnonzero(np.array(labels) != "")
    classes, numbers = np.unique(np.array(labels)[rows], return_inverse=True)
    return tree | {"classes": classes, "backend": settings.backend.fit(Subset(shared, rows), numbers, seed)}


def _score_level(tree: Tree, parts: list[Array], settings: ClassifierSettings) -> Array:
    if "backend" not in tree:
        return np.zeros((len(parts[0]), 1))
    return settings.backend.score(tree["backend"], fused(tree, parts, settings)).astype(np.float64)


def fused(tree: Tree, parts: list[Array], settings: ClassifierSettings) -> Array:
    """Side by side, each representation with the same total weight however wide it is."""
    scaled = [scaling.apply(tree["scaling"][str(i)], part, settings.scaling) for i, part in enumerate(parts)]
    mean_width = sum(part.shape[1] for part in scaled) / len(scaled)
    for part, emphasis in zip(scaled, settings.emphasis, strict=True):
        weights = np.linspace(0, 1, part.shape[1] + 1)[1:] ** emphasis
        part *= np.sqrt(mean_width * weights / weights.sum()).astype(part.dtype)
    return np.hstack(scaled) if len(scaled) > 1 else scaled[0]
