"""A linear model for corpora that it has not seen: ridge regression on several, each centred on itself.

Acted corpora hold as much of each emotion as of neutral speech, and conversation does not. A second ridge regression
tells conversation from the corpora, and conversation gets a baseline of its own. It never trains the emotions: as
examples of neutral, it makes every unknown studio neutral too.
"""

from collections.abc import Sequence

import numpy as np

from emofactor.models.adaptation import baseline
from emofactor.models.calibration import fit_scale
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError

PENALTY = 1e-3  # of a scaled vector's squared length
CONVERSATION_PENALTY = 5e-3
CLIP_DEVIATIONS = 5.0
SPEAKER_EMPHASIS = 0.5  # speakers' offsets grow by this share in training, so the weights avoid them
DEGRADED_SHARE = 1 / 3  # of the weight, however many copies there are
VOTE_SHARE = 0.5  # of a recording's target, where listeners have voted
CONVERSATION_RAMP = (0.35, 0.65)  # the detector gives 0 to the corpora and 1 to conversation
CONVERSATION_CONFIDENCE = 0.7  # the factor on its scores, which no labels calibrate
CONVERSATION_ALARM_SHARE = 0.15
READ_SPEECH_SHARE = 0.3  # of its baseline, for every recording. All of it would turn mild emotions neutral
CHUNK = 512


def fit(
    vectors: Array,
    emotions: Sequence[str],
    corpora: Sequence[str],
    speakers: Sequence[str],
    degraded: Sequence[bool],
    votes: Sequence[str] | None = None,
    columns: Array | None = None,
    neutral: str = "neutral",
    conversation: str = "talk",
) -> Tree:
    """Rows with no emotion are ordinary speech: turns in the corpus named `conversation`, read speech in any other.

    `votes` are the emotions that listeners heard, or ''.
    """
    emotion, corpus, copy = np.array(emotions), np.array(corpora), np.array(degraded)
    labelled = emotion != ""
    if len(set(corpus[labelled])) < 2:
        raise UserError("a general model needs two or more labelled corpora: each calibrates it in turn")
    classes = np.unique(emotion[labelled])
    acted = emotion[:, None] == classes
    heard = np.array(emotions if votes is None else votes)[:, None] == classes
    targets = np.where(heard.any(axis=1, keepdims=True), (1 - VOTE_SHARE) * acted + VOTE_SHARE * heard, acted)
    weights = _shares(corpus, emotion, copy)
    person = np.char.add(np.char.add(corpus, "/"), np.array(speakers))
    columns = np.arange(vectors.shape[1]) if columns is None else columns

    def fit_on(chosen: Array) -> Tree:
        rows = np.flatnonzero(chosen)
        tree = _scaling(
            vectors, columns, [np.flatnonzero(chosen & (corpus == name)) for name in np.unique(corpus[rows])]
        )
        design = scaled(tree, vectors, rows)
        centre = _centre_corpora(design, acted[rows], corpus[rows], person[rows], weights[rows])
        solution = _ridge(design, targets[rows] - 1 / len(classes), weights[rows], PENALTY)
        return tree | {"weights": solution, "bias": -centre @ solution}

    left_out = np.full(acted.shape, -np.inf)
    for name in np.unique(corpus[labelled]):
        others, rows = labelled & (corpus != name), np.flatnonzero(labelled & (corpus == name))
        fold = fit_on(others)
        left_out[rows] = np.where(acted[others].any(axis=0), _linear(fold, scaled(fold, vectors, rows)), -np.inf)
    scale = fit_scale(left_out[labelled], acted[labelled].argmax(axis=1))
    tree = fit_on(labelled)
    tree |= {"classes": classes, "weights": scale * tree["weights"], "bias": scale * tree["bias"]}
    talk = ~labelled & (corpus == conversation)
    if neutral in classes:
        column = list(classes).index(neutral)
        if len(read := np.flatnonzero(~labelled & ~talk)):
            tree["bias"] = tree["bias"] - READ_SPEECH_SHARE * baseline(
                _linear(tree, scaled(tree, vectors, read)), column
            )
        if talk.any():
            rows = np.flatnonzero(labelled | talk)
            design = scaled(tree, vectors, rows)
            tree["conversation"] = _fit_conversation(tree, design, labelled[rows], weights[rows], column)
    return tree


def score(tree: Tree, vectors: Array) -> Array:
    """(recording, class), in the order of tree['classes']. Calibrated: their softmax gives the probabilities."""
    inputs = scaled(tree, vectors)
    scores = _linear(tree, inputs)
    if talk := tree.get("conversation"):
        share = np.interp(_linear(talk, inputs), CONVERSATION_RAMP, (0, 1))
        scores = (1 - share) * scores + share * CONVERSATION_CONFIDENCE * (scores - talk["baseline"])
    return scores


def scaled(tree: Tree, vectors: Array, rows: Array | None = None) -> Array:
    """The model's columns, each with unit variance within a corpus."""
    rows = np.arange(len(vectors)) if rows is None else rows
    result = np.empty((len(rows), len(tree["columns"])), np.float32)
    for start in range(0, len(rows), CHUNK):
        result[start : start + CHUNK] = vectors[rows[start : start + CHUNK]].take(tree["columns"], axis=1)
    result -= tree["mean"]
    result *= tree["scale"]
    return np.clip(result, -CLIP_DEVIATIONS, CLIP_DEVIATIONS, out=result)


def _linear(tree: Tree, inputs: Array) -> Array:
    return (inputs @ tree["weights"] + tree["bias"]).astype(np.float64)


def _indicators(labels: Array) -> Array:
    return labels[:, None] == np.unique(labels)


def _shares(corpus: Array, emotion: Array, degraded: Array) -> Array:
    """Each corpus weighs 1, and each of its classes the same."""
    weights = np.empty(len(corpus))
    for own in _indicators(corpus).T:
        for name in (names := set(emotion[own])):
            cell = own & (emotion == name)
            for rows, share in ((cell & degraded, DEGRADED_SHARE), (cell & ~degraded, 1 - DEGRADED_SHARE)):
                weights[rows] = share / max(1, rows.sum())
            weights[cell] /= weights[cell].sum() * len(names)
    return weights


def _scaling(vectors: Array, columns: Array, corpora: list[Array]) -> Tree:
    mean, variance = np.empty((2, len(columns)), np.float32)
    for start in range(0, len(columns), CHUNK):
        span = slice(start, start + CHUNK)
        block = vectors.take(columns[span], axis=1)
        mean[span] = np.mean([block[rows].mean(axis=0) for rows in corpora], axis=0)
        variance[span] = np.mean([block[rows].var(axis=0) for rows in corpora], axis=0)
    varies = np.sqrt(variance) > 1e-5 * np.abs(mean) + 1e-20
    return {"columns": columns, "mean": mean, "scale": varies / np.sqrt(np.where(varies, variance, 1))}


def _centre_corpora(design: Array, classes: Array, corpus: Array, person: Array, weights: Array) -> Array:
    """Removes each corpus's offset in place, and returns their mean: the best guess for a new corpus."""
    roots = np.sqrt(weights)[:, None]

    def offsets(groups: Array) -> Array:
        """Fitted together with the classes' effects, so that a group which lacks a class is not shifted by that."""
        present = classes[:, classes.any(axis=0)]
        effects = np.hstack([groups, present - 1 / present.shape[1]])
        return (np.linalg.pinv(roots * effects, 1e-8) * roots.T)[: groups.shape[1]].astype(np.float32) @ design

    corpora, people = _indicators(corpus), _indicators(person)
    of_corpus, of_person = offsets(corpora), offsets(people)
    for rows, own in zip(people.T, of_person, strict=True):
        shared = of_corpus[corpora[rows.argmax()].argmax()]
        design[rows] += SPEAKER_EMPHASIS * (own - shared) - shared
    return of_corpus.mean(axis=0)


def _ridge(design: Array, targets: Array, weights: Array, penalty: float) -> Array:
    """By conjugate gradients, which need no Gram matrix."""
    from scipy.sparse.linalg import LinearOperator, cg

    shares, width = (weights / weights.sum()).astype(np.float32)[:, None], design.shape[1]

    def normal(flat: Array) -> Array:
        solution = flat.reshape(-1, width)
        return ((shares * (design @ solution.T)).T @ design + penalty * width * solution).ravel()

    right = ((shares * targets.astype(np.float32)).T @ design).ravel()
    flat, _ = cg(LinearOperator((len(right), len(right)), normal, dtype=np.float32), right, rtol=1e-3)
    return flat.reshape(-1, width).T


def _fit_conversation(tree: Tree, design: Array, labelled: Array, weights: Array, neutral: int) -> Tree:
    usual = baseline(_linear(tree, design[~labelled]), neutral, CONVERSATION_ALARM_SHARE)
    weights = weights / np.where(labelled, weights[labelled].sum(), weights[~labelled].sum()) / 2
    centre = weights.astype(np.float32) @ design
    design -= centre
    solution = _ridge(design, 0.5 - labelled[:, None], weights, CONVERSATION_PENALTY)
    return {"weights": solution, "bias": 0.5 - centre @ solution, "baseline": usual}
