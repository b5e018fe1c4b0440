"""A linear model for corpora that it has not seen: ridge regression on several, each centred on itself.

Acted corpora hold as much of each emotion as of neutral speech, and conversation does not. A second ridge regression
tells conversation from the corpora, and conversation gets a baseline of its own. It never trains the emotions: as
examples of neutral, it makes every unknown studio neutral too.
"""

from dataclasses import dataclass, replace

import numpy as np

from emofactor.data.utterance import CLEAN
from emofactor.models import ridge
from emofactor.models.adaptation import baseline
from emofactor.models.calibration import fit_scale
from emofactor.models.examples import NO_LABEL, Examples, Origins
from emofactor.models.linear import Linear
from emofactor.models.standardise import Standardiser, fit_standardiser
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

PENALTY = 1e-3  # for each row, times a standardised vector's squared length
SPEAKER_EMPHASIS = 0.5  # speakers' offsets grow by this share in training, so the weights avoid them
DEGRADED_SHARE = 1 / 3  # of the weight, however many copies there are
VOTE_SHARE = 0.5  # of a recording's target, where listeners have voted
READ_SPEECH_SHARE = 0.3  # of its baseline, for every recording. All of it would turn mild emotions neutral

CONVERSATION = "talk"  # the corpus; rows without a label in any other are read speech
CONVERSATION_PENALTY = 5e-3
CONVERSATION_RAMP = (0.35, 0.65)  # the detector gives 0 to the corpora and 1 to conversation
CONVERSATION_CONFIDENCE = 0.7  # the factor on its scores, which no labels calibrate
CONVERSATION_ALARM_SHARE = 0.15


@dataclass(frozen=True)
class Conversation(Linear):
    baseline: Array  # of conversation's scores


@dataclass(frozen=True)
class CorpusModel(Standardiser):
    columns: Array
    weights: Array
    bias: Array
    conversation: Conversation | None = None

    def inputs(self, vectors: Array) -> Array:
        """The model's columns, each with unit variance within a corpus."""
        return self.standardise(vectors.take(self.columns, axis=1).astype(np.float32, copy=False))

    def score(self, vectors: Array) -> Array:
        """(recording, class). Calibrated: their softmax gives the probabilities."""
        inputs = self.inputs(vectors)
        scores = (inputs @ self.weights + self.bias).astype(np.float64)
        if self.conversation is None:
            return scores
        share = np.interp(self.conversation.score(inputs), CONVERSATION_RAMP, (0, 1))
        return (1 - share) * scores + share * CONVERSATION_CONFIDENCE * (scores - self.conversation.baseline)


def fit(vectors: Array, examples: Examples) -> CorpusModel:
    origins = examples.origins
    labelled = examples.labels != NO_LABEL
    if origins is None or len(set(origins.corpora[labelled])) < 2:
        raise UserError("a general model needs two or more labelled corpora: each calibrates it in turn")

    left_out = np.full((len(vectors), examples.class_count), -np.inf)
    for corpus in np.unique(origins.corpora[labelled]):
        others = labelled & (origins.corpora != corpus)
        taught = np.isin(np.arange(examples.class_count), examples.labels[others])
        scores = _fit_emotions(vectors, examples, origins, others).score(vectors[labelled & ~others])
        left_out[labelled & ~others] = np.where(taught, scores, -np.inf)
    scale = fit_scale(left_out[labelled], examples.labels[labelled])

    model = _fit_emotions(vectors, examples, origins, labelled)
    model = replace(model, weights=scale * model.weights, bias=scale * model.bias)
    if examples.neutral is None:
        return model
    talk = ~labelled & (origins.corpora == CONVERSATION)
    read = ~labelled & ~talk
    if read.any():
        offset = READ_SPEECH_SHARE * baseline(model.score(vectors[read]), examples.neutral)
        model = replace(model, bias=model.bias - offset)
    if talk.any():
        usual = baseline(model.score(vectors[talk]), examples.neutral, CONVERSATION_ALARM_SHARE)
        rows = labelled | talk
        detector = _fit_detector(model.inputs(vectors[rows]), talk[rows], _shares(examples.labels, origins)[rows])
        model = replace(model, conversation=Conversation(detector.weights, detector.bias, usual))
    return model


def _fit_emotions(vectors: Array, examples: Examples, origins: Origins, chosen: Array) -> CorpusModel:
    classes = np.arange(examples.class_count)
    acted = examples.labels[chosen, None] == classes
    heard = origins.votes[chosen, None] == classes
    targets = np.where(heard.any(axis=1, keepdims=True), (1 - VOTE_SHARE) * acted + VOTE_SHARE * heard, acted)
    weights = _shares(examples.labels, origins)[chosen]

    design = vectors[np.ix_(chosen, origins.columns)]
    standardiser = fit_standardiser(design, origins.corpora[chosen])
    design = standardiser.standardise(design)
    centre = _centre_corpora(design, acted, origins.corpora[chosen], origins.speakers[chosen], weights)
    solution = ridge.solve(design, targets, weights, PENALTY * len(design), design.shape[1]).weights
    return CorpusModel(standardiser.mean, standardiser.scale, origins.columns, solution, -centre @ solution)


def _fit_detector(inputs: Array, talk: Array, weights: Array) -> Linear:
    """Conversation and the corpora weigh the same."""
    weights = weights / np.where(talk, weights[talk].sum(), weights[~talk].sum())
    penalty = CONVERSATION_PENALTY * len(inputs)
    return ridge.solve(inputs, talk[:, None].astype(float), weights, penalty, inputs.shape[1])


def _indicators(names: Array) -> Array:
    """(row, name)"""
    return names[:, None] == np.unique(names)


def _shares(labels: Array, origins: Origins) -> Array:
    """Each corpus weighs 1, and each of its classes the same."""
    degraded = origins.conditions != CLEAN
    weights = np.empty(len(labels))
    for in_corpus in _indicators(origins.corpora).T:
        classes = set(labels[in_corpus])
        for label in classes:
            cell = in_corpus & (labels == label)
            for rows, share in ((cell & degraded, DEGRADED_SHARE), (cell & ~degraded, 1 - DEGRADED_SHARE)):
                weights[rows] = share / max(1, rows.sum())
            weights[cell] /= weights[cell].sum() * len(classes)
    return weights


def _centre_corpora(design: Array, classes: Array, corpora: Array, speakers: Array, weights: Array) -> Array:
    """Removes each corpus's offset in place, and returns their mean: the best guess for a new corpus."""
    roots = np.sqrt(weights)[:, None]
    present = classes[:, classes.any(axis=0)]

    def offsets(groups: Array) -> Array:
        """Fitted together with the classes' effects, so that a group which lacks a class is not shifted by that."""
        effects = np.hstack([groups, present - 1 / present.shape[1]])
        estimator = np.linalg.pinv(roots * effects, 1e-8) * roots.T
        return estimator[: groups.shape[1]].astype(np.float32) @ design

    in_corpus = _indicators(corpora)
    by_speaker = _indicators(speakers)
    corpus_offsets = offsets(in_corpus)
    for rows, speaker_offset in zip(by_speaker.T, offsets(by_speaker), strict=True):
        corpus_offset = corpus_offsets[in_corpus[rows.argmax()].argmax()]
        design[rows] += SPEAKER_EMPHASIS * (speaker_offset - corpus_offset) - corpus_offset
    return corpus_offsets.mean(axis=0)
