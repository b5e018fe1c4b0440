"""Adapting a model to a user's recordings: a linear correction on top of its calibrated scores and scaled vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from emofactor.models.calibration import fit_scale
from emofactor.models.speaker_norm import UNSEEN_NEUTRAL_SHARE
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError

ALARM_SHARE = 0.22  # this much of a pool is called emotional: a little more than the fifth that is taken to be
MIN_POOL, MAX_POOL = 40, 2_000  # recordings; a larger pool is sampled
MIN_NEW_CLASS_LABELS = 2
FOLDS = 10
ROUNDS = 3
# Penalties are shares of a vector's squared length, and targets are multiples of the scores' spread.
POOL_PENALTY, POOL_TARGET = 1.0, 1.7
LABEL_PENALTY, LABEL_TARGET = 0.1, 4.5
SCORES_SHARE = 0.3  # the scores are inputs too, with this share of the vectors' variance: a new class mixes old ones
STRENGTHS = (1.0, 0.5, 0.25)  # the first that does no harm is taken
PROFILE_NEUTRAL_SHARE = 0.15


@dataclass(frozen=True)
class Trial:
    """Mean recall on the user's labels, from 0 to 1. `after` is cross-validated, at the strength that was taken."""

    before: float
    after: float
    by_speaker: bool

    @property
    def accepted(self) -> bool:
        return self.after >= self.before


def correct(tree: Tree, scores: Array, vectors: Array) -> Array:
    """(recording, class), in the order of tree['classes']: the model's, then those that the labels added."""
    return _centred(scores) @ tree["mixing"] + vectors @ tree["weights"] + tree["bias"]


def baseline(scores: Array, neutral: int, alarm_share: float = ALARM_SHARE) -> Array:
    """What to subtract from the scores of ordinary speech, so that no emotion is favoured and most is neutral."""
    usual = np.median(scores, axis=0)
    usual[neutral] -= np.quantile(_margins(scores - usual, neutral), 1 - alarm_share)
    return usual


def without_labels(
    scores: Array, vectors: Array, classes: Sequence[str], neutral: str, alarm_share: float = ALARM_SHARE
) -> Tree:
    """From a pool of mostly ordinary speech of many people. `voices.check` refuses a pool of one.

    The calm part of the pool is pulled to its median, and the rest towards the emotion that it resembles.
    """
    if neutral not in classes:
        raise UserError(f"the model has no class '{neutral}', so it can be adapted only with labels")
    if len(scores) < MIN_POOL:
        raise UserError(
            f"there is too little speech to adapt without labels: {len(scores)} stretches, and the least is {MIN_POOL}"
        )
    rows = np.sort(np.random.default_rng(0).permutation(len(scores))[:MAX_POOL])
    scores, column = _centred(scores[rows]), list(classes).index(neutral)
    median = np.median(scores, axis=0)
    plain, ridge = scores - median, _Ridge(vectors[rows], POOL_PENALTY)
    folds, even, each = ridge.clusters(), np.ones(len(rows)), np.eye(len(classes))
    held_out = plain
    for _ in range(ROUNDS):
        margins = _margins(held_out, column)
        nearest = np.where(each[column], -np.inf, held_out).argmax(axis=1)
        emotional = margins > np.quantile(margins, 1 - alarm_share)
        targets = np.where(emotional[:, None], POOL_TARGET * plain.std() * (each[nearest] - each[column]), -plain)
        targets -= targets.mean(axis=0)
        held_out = plain + ridge.held_out(targets, folds, lambda rows: even[rows])
    weights, bias = ridge.fit(targets, even)
    bias += each[column] * np.quantile(_margins(held_out, column), 1 - alarm_share) - median
    return {"classes": np.array(classes), "mixing": each, "weights": weights, "bias": bias}


def with_labels(
    scores: Array, vectors: Array, classes: Sequence[str], labels: Sequence[str], speakers: Sequence[str] | None = None
) -> tuple[Tree, Trial]:
    """Ridge regression on what the scores get wrong. If the trial is not accepted, the correction changes nothing."""
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        raise UserError("adapting with labels needs two or more emotions; without the labels, it needs none")
    if rare := [f"'{name}'" for name in names[counts < MIN_NEW_CLASS_LABELS] if name not in classes]:
        raise UserError(
            f"a new emotion needs {MIN_NEW_CLASS_LABELS} or more recordings: {', '.join(rare)};"
            f" the model knows {', '.join(classes)}"
        )
    widened = [*classes, *(name for name in names if name not in classes)]
    numbers, scores = np.array([widened.index(label) for label in labels]), _centred(scores)
    unchanged = np.eye(len(classes), len(widened))
    plain, gain = (
        scores @ unchanged,
        np.sqrt(SCORES_SHARE * vectors.var(axis=0).sum() / (scores.var(axis=0).sum() or 1)),
    )
    targets = LABEL_TARGET * (scores.std() or 1) * np.eye(len(widened))[numbers] - plain
    ridge = _Ridge(np.hstack([gain * scores, vectors], dtype=np.float32), LABEL_PENALTY)

    def balanced(rows: Array) -> Array:
        return 1 / np.bincount(numbers[rows])[numbers[rows]]

    folds, by_speaker = _folds(numbers, speakers)
    change, shares = ridge.held_out(targets, folds, balanced), balanced(np.arange(len(numbers)))

    def recall(table: Array) -> float:
        return round(float(np.average(table.argmax(axis=1) == numbers, weights=shares)), 6)

    solution, bias = ridge.fit(targets, shares)
    mixing, weights = np.split(solution, [len(classes)])
    for strength in STRENGTHS:
        held_out = plain + strength * change
        if (trial := Trial(recall(scores), recall(held_out), by_speaker)).accepted:
            scale = fit_scale(held_out, numbers)
            return {
                "classes": np.array(widened),
                "mixing": scale * (unchanged + strength * gain * mixing),
                "weights": scale * strength * weights,
                "bias": scale * strength * bias,
            }, trial
    zeros = np.zeros((vectors.shape[1], len(classes)), np.float32)
    return {"classes": np.array(classes), "mixing": np.eye(len(classes)), "weights": zeros, "bias": zeros[0]}, trial


def suggest(scores: Array, count: int) -> Array:
    """The rows most worth labelling: one typical recording of each cluster of scores, from the largest cluster on."""
    from sklearn.cluster import KMeans

    distinct, rows = np.unique(_centred(scores), axis=0, return_index=True)
    clusters = KMeans(min(count, len(rows)), n_init=1, random_state=0).fit(distinct)
    own = clusters.labels_[:, None] == np.arange(clusters.n_clusters)
    typical = np.where(own, clusters.transform(distinct), np.inf).argmin(axis=0)
    return rows[typical[np.argsort(-own.sum(axis=0), kind="stable")]]


def usual_neutral(scores: Array, labels: Array, neutral: int) -> Tree:
    """What a profile is compared with. To a model, new neutral speech looks less neutral than what it learnt from."""
    if not (labels == neutral).any():
        return {}
    return {"neutral": neutral, "usual": UNSEEN_NEUTRAL_SHARE * _centred(scores)[labels == neutral].mean(axis=0)}


def profile_offset(enrolled: Array, usual: Array, neutral: int, weight: float) -> Array:
    """What to subtract from a speaker's scores. `enrolled` is the mean over their neutral recordings.

    It tells well which emotion the voice resembles, and `weight` of that is removed. On a new corpus, however, all
    speech looks less neutral than `usual`. Removing that turns mild emotions neutral, so little of it is removed.
    """
    offset = enrolled - usual
    offset = offset - np.delete(offset, neutral, axis=-1).mean(axis=-1, keepdims=True)
    return offset * np.where(np.arange(offset.shape[-1]) == neutral, PROFILE_NEUTRAL_SHARE, weight)


def _centred(scores: Array) -> Array:
    """Around 0 in each row, where a new class starts."""
    return scores - scores.mean(axis=1, keepdims=True)


def _margins(scores: Array, neutral: int) -> Array:
    return np.delete(scores, neutral, axis=1).max(axis=1) - scores[:, neutral]


def _folds(numbers: Array, speakers: Sequence[str] | None) -> tuple[Array, bool]:
    """By speaker, if every class is then in two folds or more. Otherwise each class is dealt out evenly."""
    if speakers is not None:
        folds = np.unique(speakers, return_inverse=True)[1] % FOLDS
        if all(len(set(folds[numbers == number])) > 1 for number in set(numbers)):
            return folds, True
    return numbers.argsort(kind="stable").argsort() % FOLDS, False


class _Ridge:
    """Ridge regression in its dual form, so that all folds share one Gram matrix."""

    def __init__(self, vectors: Array, penalty: float) -> None:
        self.mean = vectors.mean(axis=0)
        self.centred = vectors - self.mean
        self.gram = (self.centred @ self.centred.T).astype(np.float64)
        self.penalty = penalty * self.gram.diagonal().mean() + 1e-9

    def fit(self, targets: Array, shares: Array) -> tuple[Array, Array]:
        dual, bias = self._solve(np.arange(len(targets)), targets, shares)
        weights = self.centred.T @ dual.astype(np.float32)
        return weights, bias - self.mean @ weights

    def held_out(self, targets: Array, folds: Array, shares: Callable[[Array], Array]) -> Array:
        predicted = np.empty_like(targets)
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds != fold)
            dual, bias = self._solve(rows, targets[rows], shares(rows))
            predicted[folds == fold] = self.gram[np.ix_(folds == fold, rows)] @ dual + bias
        return predicted

    def clusters(self) -> Array:
        """Folds for recordings without names: similar ones, such as those of one speaker, are held out together."""
        from scipy.cluster.hierarchy import cut_tree, ward

        lengths = self.gram.diagonal()
        squares = (lengths[:, None] + lengths - 2 * self.gram)[np.triu_indices(len(lengths), 1)]
        return cut_tree(ward(np.sqrt(np.maximum(squares, 0))), FOLDS)[:, 0]

    def _solve(self, rows: Array, targets: Array, shares: Array) -> tuple[Array, Array]:
        from scipy.linalg import solve

        gram = self.gram[np.ix_(rows, rows)]
        gram[np.diag_indices_from(gram)] += self.penalty * shares.mean() / shares
        solved = solve(gram, np.column_stack([np.ones(len(rows)), targets]), assume_a="pos", overwrite_a=True)
        bias = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()  # it has no penalty, so the dual sums to 0
        return solved[:, 1:] - solved[:, :1] * bias, bias
