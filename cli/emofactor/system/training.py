"""Fitting a system, on vectors that fit in memory or a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from emofactor.models import familiarity
from emofactor.models import speaker_norm as norms
from emofactor.models.ridge import Streamed
from emofactor.models.speaker_norm import Speakers
from emofactor.system import classifier
from emofactor.system.classifier import ClassifierSettings
from emofactor.util.arrays import Array, Tree
from emofactor.util.fingerprint import fingerprint
from emofactor.util.memo import batch, remembered

HELD_VALUES = 160_000_000  # more vectors than this are streamed, if the back end can
SAMPLE_ROWS = 3_000


class Known(NamedTuple):
    """What training may know of each row."""

    speakers: Speakers
    labels: Sequence[str] = ()  # empty for a row that takes part only in the scaling
    languages: Sequence[str] | None = None  # for two levels
    origins: tuple[Sequence[str], Sequence[str]] | None = None  # person and recording, to learn what is familiar
    ratings: dict[str, list[float]] | None = None  # by dimension, in place of labels; NaN where there is none

    def take(self, rows: Array) -> "Known":
        def of(column: Sequence) -> list:
            return [column[row] for row in rows] if column else []

        origins = self.origins and (of(self.origins[0]), of(self.origins[1]))
        ratings = self.ratings and {name: of(column) for name, column in self.ratings.items()}
        return Known(self.speakers.take(rows), of(self.labels), self.languages and of(self.languages), origins, ratings)

    def table(self) -> Array:
        return np.array(list((self.ratings or {}).values())).T


def fit(
    settings: ClassifierSettings, read: Callable[[Array], list[Array]], shape: tuple[int, int], known: Known, seed: int
) -> Tree:
    """`read` gives some rows' vectors for each representation. `shape` is that of them all, side by side."""
    if shape[0] * shape[1] <= HELD_VALUES or not settings.backend.streams or known.languages or "" in known.labels:
        return _fit_held(settings, read(np.arange(shape[0])), known, seed)
    # Means and variances need only a sample. The back end then learns from every row.
    kinds = np.isnan(known.table()) if known.ratings else np.array(known.labels)
    one_of_each = np.unique(kinds, return_index=True, axis=0)[1]
    sample = np.union1d(np.random.default_rng(seed).permutation(shape[0])[:SAMPLE_ROWS], one_of_each)
    with batch():  # another job of the batch may draw another sample
        tree = _fit_held(settings, read(sample), known.take(sample), seed)
    pooled = known.speakers if known.speakers.neutral is None else norms.NOBODY

    def blocks() -> Iterator[tuple[Array, Array]]:
        for rows in pooled.blocks(shape[0]):
            yield rows, classifier.fused(tree, _standardised(read(rows), pooled.take(rows), tree), settings)

    vectors = Streamed((shape[0], len(tree["backend"]["weights"])), blocks)
    if known.ratings:
        ratings = known.table()
        return tree | {"backend": settings.backend.regress(vectors, ratings), "range": classifier.span_of(ratings)}
    classes = np.unique(known.labels, return_inverse=True)[1]
    key = fingerprint("streamed", settings, known.labels, seed, pooled)  # `none` and `enrolled` learn the same
    return tree | {"backend": remembered(key, lambda: settings.backend.fit(vectors, classes, seed))}


def _fit_held(settings: ClassifierSettings, vectors: list[Array], known: Known, seed: int) -> Tree:
    """The jobs of a batch have the same vectors. `none`, `enrolled` and the calibration's folds share their work."""
    speakers, labels, languages, origins, ratings = known
    tree: Tree = {"speaker_priors": {}}
    if origins:
        key = fingerprint("familiarity", origins)
        tree["familiarity"] = remembered(key, lambda: familiarity.fit(vectors, *map(np.array, origins)))
    if ratings:
        return tree | classifier.fit_ratings(vectors, known.table(), list(ratings), settings)
    if speakers.neutral is not None and languages is None:
        tree["neutral"] = sorted(set(labels) - {""}).index(labels[list(speakers.neutral).index(True)])
    for index, part in enumerate(vectors if speakers.voices else []):
        prior = part.var(axis=0) if speakers.neutral is None else norms.usual_neutral(part, speakers.neutral)
        tree["speaker_priors"][str(index)] = prior
    pooled = speakers if speakers.neutral is None else norms.NOBODY

    def fitted() -> Tree:
        if languages or not settings.shares_gram:
            return classifier.fit(_standardised(vectors, pooled, tree), labels, languages, settings, seed)
        scaled = remembered(
            fingerprint("scaled", settings, pooled),
            lambda: classifier.scaled_for_folds(_standardised(vectors, pooled, tree), settings),
        )
        return classifier.fit_fold(*scaled, labels, settings, seed)

    return tree | remembered(fingerprint("classifier", settings, labels, languages, seed, pooled), fitted)


def _standardised(vectors: list[Array], pooled: Speakers, tree: Tree) -> list[Array]:
    if not pooled.voices:
        return vectors
    return [norms.standardised(part, pooled.voices, tree["speaker_priors"][str(i)]) for i, part in enumerate(vectors)]
