"""Adapting a model to a user's recordings: a linear correction on top of its calibrated scores and scaled vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emofactor.models import ridge
from emofactor.models.calibration import fit_scale
from emofactor.models.linear import Linear
from emofactor.models.speaker_norm import UNSEEN_NEUTRAL_SHARE
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

ALARM_SHARE = 0.22  # this much of a pool is called emotional: a little more than the fifth that is taken to be
MIN_POOL = 40
MAX_POOL = 2_000  # a larger pool is sampled
MIN_NEW_CLASS_LABELS = 2
FOLDS = 10
ROUNDS = 3

# Penalties are shares of a vector's squared length, and targets are multiples of the scores' spread.
POOL_PENALTY = 1.0
POOL_TARGET = 1.7
LABEL_PENALTY = 0.1
LABEL_TARGET = 4.5

SCORES_SHARE = 0.3  # the scores are inputs too, with this share of the vectors' variance: a new class mixes old ones
STRENGTHS = (1.0, 0.5, 0.25)  # the first that does no harm is taken
PROFILE_NEUTRAL_SHARE = 0.15


@dataclass(frozen=True)
class Correction:
    classes: list[str]  # the model's, then those that the labels added
    mixing: Array  # (the model's class, class)
    weights: Array  # (column, class)
    bias: Array

    def apply(self, scores: Array, vectors: Array) -> Array:
        return _centred(scores) @ self.mixing + vectors @ self.weights + self.bias


@dataclass(frozen=True)
class Trial:
    """Mean recall on the user's labels, from 0 to 1. `after` is cross-validated, at the strength that was taken."""

    before: float
    after: float
    by_speaker: bool

    @property
    def accepted(self) -> bool:
        return self.after >= self.before


def baseline(scores: Array, neutral: int, alarm_share: float = ALARM_SHARE) -> Array:
    """What to subtract from the scores of ordinary speech, so that no emotion is favoured and most is neutral."""
    usual = np.median(scores, axis=0)
    usual[neutral] -= np.quantile(_margins(scores - usual, neutral), 1 - alarm_share)
    return usual


def without_labels(
    scores: Array, vectors: Array, classes: Sequence[str], neutral: str, alarm_share: float = ALARM_SHARE
) -> Correction:
    """From a pool of mostly ordinary speech of many speakers.

    The calm part of the pool is pulled to its median, and the rest towards the emotion that it resembles.
    """
    if neutral not in classes:
        raise UserError(f"the model has no class '{neutral}', so it can be adapted only with labels")
    if len(scores) < MIN_POOL:
        raise UserError(
            f"there is too little speech to adapt without labels: {len(scores)} segments, and the least is {MIN_POOL}"
        )
    rows = np.sort(np.random.default_rng(0).permutation(len(scores))[:MAX_POOL])
    scores = _centred(scores[rows])
    median = np.median(scores, axis=0)
    plain = scores - median
    column = list(classes).index(neutral)
    one_hot = np.eye(len(classes))
    regression = _Regression(vectors[rows], POOL_PENALTY, classes=np.zeros(len(rows), int))
    folds = regression.clusters()

    held_out = plain
    for _ in range(ROUNDS):
        margins = _margins(held_out, column)
        emotional = margins > np.quantile(margins, 1 - alarm_share)
        nearest = np.where(one_hot[column], -np.inf, held_out).argmax(axis=1)
        towards_emotion = POOL_TARGET * plain.std() * (one_hot[nearest] - one_hot[column])
        targets = np.where(emotional[:, None], towards_emotion, -plain)
        targets -= targets.mean(axis=0)
        held_out = plain + regression.held_out(targets, folds)
    fitted = regression.fit(targets)
    threshold = np.quantile(_margins(held_out, column), 1 - alarm_share)
    return Correction(list(classes), one_hot, fitted.weights, fitted.bias + one_hot[column] * threshold - median)


def with_labels(
    scores: Array, vectors: Array, classes: Sequence[str], labels: Sequence[str], speakers: Sequence[str] | None = None
) -> tuple[Correction, Trial]:
    """Ridge regression on what the scores get wrong. If the trial is not accepted, the correction changes nothing."""
    widened = [*classes, *_new_classes(labels, classes)]
    numbers = np.array([widened.index(label) for label in labels])
    scores = _centred(scores)
    unchanged = np.eye(len(classes), len(widened))
    plain = scores @ unchanged
    targets = LABEL_TARGET * (scores.std() or 1) * np.eye(len(widened))[numbers] - plain
    gain = np.sqrt(SCORES_SHARE * vectors.var(axis=0).sum() / (scores.var(axis=0).sum() or 1))
    regression = _Regression(np.hstack([gain * scores, vectors], dtype=np.float32), LABEL_PENALTY, numbers)

    folds, by_speaker = _folds(numbers, speakers)
    change = regression.held_out(targets, folds)
    fitted = regression.fit(targets)
    mixing, weights = np.split(fitted.weights, [len(classes)])
    for strength in STRENGTHS:
        held_out = plain + strength * change
        trial = Trial(_mean_recall(scores, numbers), _mean_recall(held_out, numbers), by_speaker)
        if trial.accepted:
            scale = fit_scale(held_out, numbers)
            correction = Correction(
                classes=widened,
                mixing=scale * (unchanged + strength * gain * mixing),
                weights=scale * strength * weights,
                bias=scale * strength * fitted.bias,
            )
            return correction, trial
    zeros = np.zeros((vectors.shape[1], len(classes)), np.float32)
    return Correction(list(classes), np.eye(len(classes)), zeros, zeros[0]), trial


def suggest(scores: Array, count: int) -> Array:
    """The rows most worth labelling: one typical recording of each cluster of scores, from the largest cluster on."""
    from sklearn.cluster import KMeans

    distinct, rows = np.unique(_centred(scores), axis=0, return_index=True)
    clusters = KMeans(min(count, len(rows)), n_init=1, random_state=0).fit(distinct)
    members = clusters.labels_[:, None] == np.arange(clusters.n_clusters)
    typical = np.where(members, clusters.transform(distinct), np.inf).argmin(axis=0)
    largest_first = np.argsort(-members.sum(axis=0), kind="stable")
    return rows[typical[largest_first]]


def usual_neutral(neutral_scores: Array) -> Array:
    """What a profile is compared with. To a model, new neutral speech looks less neutral than what it learnt from."""
    return UNSEEN_NEUTRAL_SHARE * _centred(neutral_scores).mean(axis=0)


def profile_offset(enrolled: Array, usual: Array, neutral: int, weight: float) -> Array:
    """What to subtract from a speaker's scores. `enrolled` is the mean over their neutral recordings.

    It tells well which emotion the speaker resembles, and `weight` of that is removed. On a new corpus, however, all
    speech looks less neutral than `usual`. Removing that turns mild emotions neutral, so little of it is removed.
    """
    offset = enrolled - usual
    offset = offset - np.delete(offset, neutral, axis=-1).mean(axis=-1, keepdims=True)
    return offset * np.where(np.arange(offset.shape[-1]) == neutral, PROFILE_NEUTRAL_SHARE, weight)


def _new_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        raise UserError("adapting with labels needs two or more emotions; without the labels, it needs none")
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


def _margins(scores: Array, neutral: int) -> Array:
    return np.delete(scores, neutral, axis=1).max(axis=1) - scores[:, neutral]


def _balancing(numbers: Array) -> Array:
    return 1 / np.bincount(numbers)[numbers]


def _mean_recall(scores: Array, numbers: Array) -> float:
    return round(float(np.average(scores.argmax(axis=1) == numbers, weights=_balancing(numbers))), 6)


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

    def clusters(self) -> Array:
        """Folds for recordings without names: similar ones, such as those of one speaker, are held out together."""
        from scipy.cluster.hierarchy import cut_tree, ward

        gram = self.shared.gram.astype(np.float64)
        lengths = gram.diagonal()
        squares = (lengths[:, None] + lengths - 2 * gram)[np.triu_indices(len(lengths), 1)]
        return cut_tree(ward(np.sqrt(np.maximum(squares, 0))), FOLDS)[:, 0]

    def _fit_rows(self, rows: Array, targets: Array) -> Linear:
        weights = _balancing(self.classes[rows])
        return ridge.solve(ridge.Subset(self.shared, rows), targets[rows], weights, self.penalty, self.squared_length)
