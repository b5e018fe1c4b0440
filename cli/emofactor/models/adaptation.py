"""Adapting a model to a user's labels: a linear correction on top of its calibrated scores and scaled vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emofactor.models import ridge
from emofactor.models.calibration import fit_scale
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

MIN_NEW_CLASS_LABELS = 2
FOLDS = 10

# Penalties are shares of a vector's squared length, and targets are multiples of the scores' spread.
LABEL_PENALTY = 0.1
LABEL_TARGET = 4.5

SCORES_SHARE = 0.3  # the scores are inputs too, with this share of the vectors' variance: a new class mixes old ones
MOST_RESCALING = 2.0
STRENGTHS = (1.0, 0.5, 0.25)  # the first that does no harm is taken

# Labels of one class cannot show what is lost on the others, so they change as little as they can.
ONE_CLASS_PENALTY = 1.0
ONE_CLASS_LEAD = 0.5  # in log odds: the lead over the next class that the labelled recordings are moved towards


@dataclass(frozen=True)
class Correction:
    classes: list[str]  # the model's, then those that the labels added
    mixing: Array  # (the model's class, class)
    weights: Array  # (column, class)
    bias: Array

    def apply(self, scores: Array, vectors: Array) -> Array:
        return _centred(scores) @ self.mixing + vectors @ self.weights + self.bias


class Labelled(NamedTuple):
    """A user's recordings, as the model sees them."""

    scores: Array  # (recording, the model's class), calibrated
    vectors: Array  # (recording, column)
    labels: Sequence[str]
    speakers: Sequence[str] | None
    decide: Callable[[Array], Array]  # their scores -> the class that the model gives each
    is_new: Array  # flags for those that the model has not learnt from; only they can measure it


@dataclass(frozen=True)
class Trial:
    """Mean recall on the user's new labels, from 0 to 1. `after` is cross-validated, at the strength that was taken."""

    before: float
    after: float
    by_speaker: bool

    @property
    def accepted(self) -> bool:
        return self.after >= self.before


def with_labels(known: Labelled, classes: Sequence[str]) -> tuple[Correction, Trial]:
    """Ridge regression on what the scores get wrong. The correction is of no use unless the trial is accepted."""
    widened = [*classes, *_new_classes(known.labels, classes)]
    numbers = np.array([widened.index(label) for label in known.labels])
    if len(set(numbers)) == 1:
        return _with_one_class(known, widened, numbers)
    scores = _centred(known.scores)
    unchanged = np.eye(len(classes), len(widened))
    plain = scores @ unchanged
    targets = LABEL_TARGET * (scores.std() or 1) * np.eye(len(widened))[numbers] - plain
    gain = np.sqrt(SCORES_SHARE * known.vectors.var(axis=0).sum() / (scores.var(axis=0).sum() or 1))
    regression = _Regression(np.hstack([gain * scores, known.vectors], dtype=np.float32), LABEL_PENALTY, numbers)

    folds, by_speaker = _folds(numbers, known.speakers)
    change = regression.held_out(targets, folds)
    for strength in STRENGTHS:
        held_out = plain + strength * change
        trial = _trial(known, numbers, held_out.argmax(axis=1), by_speaker)
        if trial.accepted:
            break
    fitted = regression.fit(targets)
    mixing, weights = np.split(fitted.weights, [len(classes)])
    # A few labels say little of the scale, so it stays near the one that keeps the spread of the scores.
    same_spread = (plain.std() or 1) / (held_out.std() or 1)
    scale = fit_scale(held_out[known.is_new], numbers[known.is_new])
    scale = np.clip(scale, same_spread / MOST_RESCALING, same_spread * MOST_RESCALING)
    correction = Correction(
        classes=widened,
        mixing=scale * (unchanged + strength * gain * mixing),
        weights=scale * strength * weights,
        bias=scale * strength * fitted.bias,
    )
    return correction, trial


def _with_one_class(known: Labelled, classes: list[str], numbers: Array) -> tuple[Correction, Trial]:
    """Such as false alarms. Without a bias, the change fades for speech that is unlike the labelled recordings."""
    scores = _centred(known.scores)
    label = numbers[0]
    targets = -np.maximum(scores + ONE_CLASS_LEAD - scores[:, [label]], 0)  # lowers each class that beats the label
    targets[:, label] = 0
    squared_length = float(np.square(known.vectors).sum(axis=1).mean())

    def weights_of(rows: Array) -> Array:
        """With each row also mirrored, the regression passes through 0."""
        vectors = np.concatenate([known.vectors[rows], -known.vectors[rows]])
        mirrored = np.concatenate([targets[rows], -targets[rows]])
        return ridge.solve(vectors, mirrored, np.ones(len(vectors)), 2 * ONE_CLASS_PENALTY, squared_length).weights

    folds, by_speaker = _folds(numbers, known.speakers)
    held_out = scores.copy()
    for fold in np.unique(folds):
        held_out[folds == fold] += known.vectors[folds == fold] @ weights_of(folds != fold)
    weights = weights_of(np.arange(len(scores)))
    correction = Correction(classes, np.eye(len(classes)), weights, np.zeros(len(classes)))
    return correction, _trial(known, numbers, known.decide(held_out), by_speaker)


def _trial(known: Labelled, numbers: Array, decisions: Array, by_speaker: bool) -> Trial:
    new = known.is_new
    before = _mean_recall(known.decide(known.scores)[new], numbers[new])
    return Trial(before, _mean_recall(decisions[new], numbers[new]), by_speaker)


def suggest(scores: Array, count: int) -> Array:
    """The rows most worth labelling: one typical recording of each cluster of scores, from the largest cluster on."""
    from sklearn.cluster import KMeans

    distinct, rows = np.unique(_centred(scores), axis=0, return_index=True)
    clusters = KMeans(min(count, len(rows)), n_init=1, random_state=0).fit(distinct)
    members = clusters.labels_[:, None] == np.arange(clusters.n_clusters)
    typical = np.where(members, clusters.transform(distinct), np.inf).argmin(axis=0)
    largest_first = np.argsort(-members.sum(axis=0), kind="stable")
    return rows[typical[largest_first]]


def _new_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    names, counts = np.unique(labels, return_counts=True)
    if len(labels) < 2:
        raise UserError("adapting with labels needs two or more labelled recordings")
    if len(names) == 1 and names[0] not in classes:
        raise UserError(
            f"the only label is '{names[0]}', and a new emotion needs labels of another one beside it;"
            f" the model knows {', '.join(classes)}"
        )
    rare = [f"'{name}'" for name in names[counts < MIN_NEW_CLASS_LABELS] if name not in classes]
    if rare:
        raise UserError(
            f"a new emotion needs {MIN_NEW_CLASS_LABELS} or more recordings: {', '.join(rare)};"
            f" the model knows {', '.join(classes)}"
        )
    return [name for name in names.tolist() if name not in classes]


def _centred(scores: Array) -> Array:
    """Around 0 in each row, where a new class starts."""
    return scores - scores.mean(axis=1, keepdims=True)


def _balancing(numbers: Array) -> Array:
    return 1 / np.bincount(numbers)[numbers]


def _mean_recall(decisions: Array, numbers: Array) -> float:
    return round(float(np.average(decisions == numbers, weights=_balancing(numbers))), 6)


def _folds(numbers: Array, speakers: Sequence[str] | None) -> tuple[Array, bool]:
    """By speaker, if every class is then in two folds or more. Otherwise each class is spread evenly over the folds."""
    if speakers is not None:
        folds = np.unique(speakers, return_inverse=True)[1] % FOLDS
        if all(len(set(folds[numbers == number])) > 1 for number in set(numbers)):
            return folds, True
    return numbers.argsort(kind="stable").argsort() % FOLDS, False


class _Regression:
    """Class-balanced ridge regression on one set of vectors. All folds share its Gram matrix and its penalty."""

    def __init__(self, vectors: Array, penalty: float, classes: Array) -> None:
        self.mean = vectors.mean(axis=0)
        self.shared = ridge.Shared(vectors - self.mean)
        self.squared_length = float(np.square(self.shared.vectors).sum(axis=1).mean())
        self.penalty = penalty
        self.classes = classes

    def fit(self, targets: Array) -> Linear:
        centred = self._fit_rows(np.arange(len(targets)), targets)
        return Linear(centred.weights, centred.bias - self.mean @ centred.weights)

    def held_out(self, targets: Array, folds: Array) -> Array:
        predicted = np.empty_like(targets)
        for fold in np.unique(folds):
            fitted = self._fit_rows(np.flatnonzero(folds != fold), targets)
            predicted[folds == fold] = fitted.score(self.shared.vectors[folds == fold])
        return predicted

    def _fit_rows(self, rows: Array, targets: Array) -> Linear:
        weights = _balancing(self.classes[rows])
        return ridge.solve(ridge.Subset(self.shared, rows), targets[rows], weights, self.penalty, self.squared_length)
