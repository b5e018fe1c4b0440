"""Emotion factors (Desplanques and Demuynck, section 2.3)."""

import numpy as np

from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.util.arrays import Array


def without_speaker(stats: Stats, speaker: Stats, eigenvoices: Subspace) -> Stats:
    """Centre on the supervector that the eigenvoices fit to `speaker`: one row, or one for each (eqs. 2, 5 and 6)."""
    return stats.around(eigenvoices.offsets(eigenvoices.factors(speaker)))


def emotion_directions(by_emotion: Stats, relevance: float) -> Array:
    """Mean offset of each emotion from its speakers' supervectors (eq. 7), (emotion, mixture, feature)."""
    return by_emotion.first / (by_emotion.zero + max(relevance, 1e-6))[..., None]


def emotion_matrix(directions: Array, neutral: int | None) -> Subspace:
    """V, with neutral speech as the origin if there is such a class (eq. 9)."""
    if neutral is not None:
        directions = np.delete(directions - directions[neutral], neutral, axis=0)
    return Subspace(directions.transpose(1, 2, 0))
