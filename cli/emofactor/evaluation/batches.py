"""Batches that test `--adaptive` where its task is hard. The labels choose their rows; the model never sees them."""

from collections.abc import Callable

import numpy as np

from emofactor.evaluation.transfer import FOUR
from emofactor.util.arrays import Array

DRAWS = 8
FEW_RECORDINGS = 5
NEUTRAL_SHARE = 0.8

Batches = Callable[[Array, Array, np.random.Generator], list[Array]]  # labels, speakers -> the rows of each batch


def whole(labels: Array, speakers: Array, rng: np.random.Generator) -> list[Array]:
    return [np.arange(len(labels))]


def mostly_neutral(labels: Array, speakers: Array, rng: np.random.Generator) -> list[Array]:
    """Every neutral recording, and equally many of each other emotion."""
    neutral = np.flatnonzero(labels == "neutral")
    others = [np.flatnonzero(labels == name) for name in FOUR if name != "neutral"]
    each = max(1, round(len(neutral) * (1 - NEUTRAL_SHARE) / NEUTRAL_SHARE / len(others)))
    return [np.concatenate([neutral, *(rng.permutation(rows)[:each] for rows in others)]) for _ in range(DRAWS)]


def few_for_each_speaker(labels: Array, speakers: Array, rng: np.random.Generator) -> list[Array]:
    by_speaker = _rows_by_speaker(labels, speakers)
    return [np.concatenate([rng.permutation(rows)[:FEW_RECORDINGS] for rows in by_speaker]) for _ in range(DRAWS)]


def one_emotion_for_each_speaker(labels: Array, speakers: Array, rng: np.random.Generator) -> list[Array]:
    by_speaker = _rows_by_speaker(labels, speakers)
    return [
        np.concatenate([rows[labels[rows] == rng.choice(np.unique(labels[rows]))] for rows in by_speaker])
        for _ in range(DRAWS)
    ]


def one_emotion(labels: Array, speakers: Array, rng: np.random.Generator) -> list[Array]:
    return [np.flatnonzero(labels == name) for name in FOUR if name in labels]


def _rows_by_speaker(labels: Array, speakers: Array) -> list[Array]:
    rows = np.flatnonzero(np.isin(labels, FOUR))
    return [rows[speakers[rows] == name] for name in np.unique(speakers[rows])]


KINDS: dict[str, Batches] = {
    "the whole corpus": whole,
    "80% neutral": mostly_neutral,
    "five recordings a speaker": few_for_each_speaker,
    "one emotion for each speaker": one_emotion_for_each_speaker,
    "one emotion for the whole batch": one_emotion,
}
