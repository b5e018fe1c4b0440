"""A linear model for corpora that it has not seen: ridge regression on several, each centred on itself.

The weights avoid the differences that must not change a score, such as those between speakers (nuisance.py).
Ordinary speech never trains the emotions: as examples of neutral, it makes every unknown studio neutral too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emofactor.data.utterance import CLEAN
from emofactor.models.examples import NO_LABEL, Examples, Origins
from emofactor.models.factor_fitting import fit_factors
from emofactor.models.factors import FactorModel
from emofactor.models.kinds_of_sound import SPEECH_PENALTY, STYLE_PENALTY, STYLE_PHONE_WEIGHT, fit_contrast
from emofactor.models.linear import Linear
from emofactor.models.nuisance import Nuisance, solve_despite
from emofactor.models.standardise import Standardiser, fit_standardiser
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

VOTE_SHARE = 0.5  # of a recording's target, where listeners have voted
SEPARATIONS = (0.78, 0.45)  # of a new corpus's emotions, against those of the left-out corpora: usual, and mild
CONVERSATION_REACH = 1.4  # unscripted speech of another language lies this much further off than that of training

# Rows without a label are read speech, but for these.
CONVERSATION = "talk"  # a corpus
SOUNDS = "sounds"  # a corpus that holds no speech
WARPED = "warped"  # a condition: speech at a speed that nobody speaks


@dataclass(frozen=True)
class StoredConversation(Linear):
    """Models adapted from release 0.2.0's `general` detect conversation, and then shift their scores."""

    baseline: Array

    def applied(self, scores: Array, inputs: Array) -> Array:
        share = np.interp(self.score(inputs), (0.35, 0.65), (0, 1))
        return (1 - share) * scores + share * 0.7 * (scores - self.baseline)


@dataclass(frozen=True)
class CorpusModel(Standardiser):
    columns: Array
    weights: Array
    bias: Array
    factors: FactorModel | None = None  # of its scores
    speechness: Linear | None = None  # of its inputs
    style: Linear | None = None  # likewise
    conversation: StoredConversation | None = None

    def inputs(self, vectors: Array) -> Array:
        """The model's columns, each with unit variance within a corpus."""
        return self.standardise(vectors.take(self.columns, axis=1).astype(np.float32, copy=False))

    def score(self, vectors: Array) -> Array:
        """(recording, class). Calibrated: their softmax gives the probabilities."""
        inputs = self.inputs(vectors)
        scores = (inputs @ self.weights + self.bias).astype(np.float64)
        return self.conversation.applied(scores, inputs) if self.conversation else scores


class Penalties(NamedTuple):
    """The weight of each nuisance covariance, where the labelled recordings weigh 1; and the ridge itself."""

    ridge: float  # times a standardised vector's squared length
    speaker: float  # each speaker's offset within their corpus
    style: float  # each corpus's own way of acting an emotion
    copies: Mapping[str, float]  # by condition: a copy less its original


def fit(vectors: Array, examples: Examples, penalties: Penalties) -> CorpusModel:
    origins = examples.origins
    labelled = examples.labels != NO_LABEL
    if origins is None or len(set(origins.corpora[labelled])) < 2:
        raise UserError("a general model needs two or more labelled corpora: each calibrates it in turn")
    clean = origins.conditions == CLEAN
    originals = labelled & clean

    standardiser = fit_standardiser(vectors[np.ix_(originals, origins.columns)], origins.corpora[originals])
    inputs = standardiser.standardise(vectors.take(origins.columns, axis=1))
    emotions = _fit_emotions(inputs, examples, penalties, labelled)
    scores = emotions.score(inputs)

    left_out = _left_out_scores(inputs, examples, penalties, scores)[originals]
    speakers = origins.speakers[originals]
    factors = fit_factors(left_out, examples.labels[originals], speakers, examples.neutral, origins.corpora[originals])
    if factors is None:
        raise UserError("a general model needs two or more recordings of each emotion")
    # The scores of all corpora together are centred already, whatever those of the left-out ones were.
    whitening = Linear(factors.whitening.weights, np.zeros_like(factors.whitening.bias))
    factors = replace(factors, whitening=whitening, separations=np.array(SEPARATIONS))
    talk = origins.corpora == CONVERSATION
    sounds = origins.corpora == SOUNDS
    warped = origins.conditions == WARPED
    read = ~(labelled | talk | sounds | warped)
    style = None
    if talk.any() and examples.neutral is not None:
        offset = whitening.score(scores[talk]).mean(axis=0) - SEPARATIONS[0] * factors.means[examples.neutral]
        factors = replace(factors, conversation=CONVERSATION_REACH * offset)
        rows = np.flatnonzero(originals)
        lines = _copies(inputs, origins, rows, np.ones(len(rows)), {"phone": STYLE_PHONE_WEIGHT})
        style = fit_contrast(inputs, [talk], [labelled, read], STYLE_PENALTY, list(lines))

    calibration, factors = factors.for_any_source()
    return CorpusModel(
        mean=standardiser.mean,
        scale=standardiser.scale,
        columns=origins.columns,
        weights=(emotions.weights @ calibration.weights).astype(np.float32),
        bias=calibration.score(emotions.bias),
        factors=factors,
        speechness=fit_contrast(inputs, [~sounds & ~warped], [sounds, warped], SPEECH_PENALTY)
        if sounds.any()
        else None,
        style=style,
    )


def _left_out_scores(inputs: Array, examples: Examples, penalties: Penalties, own_scores: Array) -> Array:
    """Of each corpus by a model of the others. One that alone has some emotion keeps its `own_scores`."""
    assert examples.origins
    corpora = examples.origins.corpora
    labelled = examples.labels != NO_LABEL
    scores = own_scores.copy()
    for corpus in np.unique(corpora[labelled]):
        held = corpora == corpus
        others = labelled & ~held
        if len(set(examples.labels[others])) == examples.class_count:
            scores[held] = _fit_emotions(inputs, examples, penalties, others).score(inputs[held])
    return scores


def _fit_emotions(inputs: Array, examples: Examples, penalties: Penalties, chosen: Array) -> Linear:
    origins = examples.origins
    assert origins
    rows = np.flatnonzero(chosen & (origins.conditions == CLEAN))
    classes = np.arange(examples.class_count)
    acted = examples.labels[rows, None] == classes
    heard = origins.votes[rows, None] == classes
    targets = np.where(heard.any(axis=1, keepdims=True), (1 - VOTE_SHARE) * acted + VOTE_SHARE * heard, acted)
    weights = _balancing(examples.labels[rows], origins.corpora[rows])

    corpora = np.unique(origins.corpora[rows], return_inverse=True)[1]
    _, first_rows, speakers, _ = np.unique_all(origins.speakers[rows])
    corpus_offsets = _offsets(inputs[rows], corpora, acted, weights)
    speaker_offsets = _offsets(inputs[rows], speakers, acted, weights) - corpus_offsets[corpora[first_rows]]
    centred = inputs[rows] - corpus_offsets[corpora]
    nuisances = [
        Nuisance(speaker_offsets, penalties.speaker * np.bincount(speakers, weights)),
        _styles(centred, corpora, examples.labels[rows], penalties.style),
        *_copies(inputs, origins, rows, weights, penalties.copies),
    ]
    solution = solve_despite(centred, targets, weights, nuisances, penalties.ridge).weights
    return Linear(solution, -corpus_offsets.mean(axis=0) @ solution)  # the best guess of a new corpus's offset


def _styles(centred: Array, corpora: Array, labels: Array, weight: float) -> Nuisance:
    """The mean of an emotion in each corpus, less its mean over the corpora."""
    differences = []
    for label in np.unique(labels):
        having = np.unique(corpora[labels == label])
        means = np.array([centred[(labels == label) & (corpora == corpus)].mean(axis=0) for corpus in having])
        differences += list(means - means.mean(axis=0))
    return Nuisance(np.array(differences), np.full(len(differences), weight / len(differences)))


def _copies(
    inputs: Array, origins: Origins, originals: Array, weights: Array, by_condition: Mapping[str, float]
) -> Iterator[Nuisance]:
    """For each kind of copy of these recordings. `weights` are those of the originals."""
    place = {name: index for index, name in enumerate(origins.recordings[originals])}
    is_copy = np.isin(origins.recordings, list(place)) & (origins.conditions != CLEAN)
    for condition in np.unique(origins.conditions[is_copy]):
        rows = np.flatnonzero(is_copy & (origins.conditions == condition))
        places = [place[name] for name in origins.recordings[rows]]
        shares = weights[places] / weights[places].sum()
        yield Nuisance(inputs[rows] - inputs[originals[places]], by_condition.get(condition, 0) * shares)


def _balancing(labels: Array, corpora: Array) -> Array:
    """Weights that sum to 1. Each corpus weighs the same, and so does each of its classes."""
    weights = np.empty(len(labels))
    for corpus in np.unique(corpora):
        _, _, classes, sizes = np.unique_all(labels[corpora == corpus])
        weights[corpora == corpus] = 1 / (len(sizes) * sizes[classes])
    return weights / weights.sum()


def _offsets(inputs: Array, groups: Array, classes: Array, weights: Array) -> Array:
    """(group, column). Fitted together with the classes' effects, so that a group is not shifted by lacking a class."""
    present = classes[:, classes.any(axis=0)]
    members = groups[:, None] == np.arange(groups.max() + 1)
    roots = np.sqrt(weights)[:, None]
    effects = np.hstack([members, present - 1 / present.shape[1]])
    estimator = np.linalg.pinv(roots * effects, 1e-8) * roots.T
    return estimator[: members.shape[1]].astype(np.float32) @ inputs
