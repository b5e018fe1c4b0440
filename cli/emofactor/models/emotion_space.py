"""Emotion factors (Desplanques and Demuynck, section 2.3)."""

import numpy as np

from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.util.arrays import Array


def without_speaker(stats: Stats, speaker: Stats, eigenvoices: Subspace, residual_relevance: float = 0) -> Stats:
    """Centre on the supervector that fits `speaker`: one row, or one for each (eqs. 2, 5 and 6).

    That is m + U y. With a relevance factor it is m + U y + D z, as in joint factor analysis: D z is the MAP estimate
    of what the eigenvoices leave over.
    """
    offsets = eigenvoices.offsets(eigenvoices.factors(speaker))
    if residual_relevance:
        offsets = offsets + speaker.around(offsets).supervectors(residual_relevance).reshape(offsets.shape)
    return stats.around(offsets)


def joint_speaker_offset(stats: Stats, eigenvoices: Subspace, emotions: Subspace) -> Array:
    """U y, (1, mixture, feature), where y is estimated together with the emotion factors of all of these recordings.

    The emotion factors are eliminated from the normal equations, which leaves one small system for y.
    """
    voices = eigenvoices.loadings.astype(np.float64)  # U
    moods = emotions.loadings.astype(np.float64)  # V
    first = stats.first.reshape(len(stats), -1)

    def weighted_products(left: Array, right: Array, zero: Array) -> Array:
        return np.tensordot(zero, left.transpose(0, 2, 1) @ right, axes=1)

    own = np.eye(emotions.rank) + weighted_products(moods, moods, stats.zero)  # (recording, emotion, emotion)
    coupling = weighted_products(moods, voices, stats.zero)  # (recording, emotion, voice)
    gains = np.linalg.solve(own, coupling)
    precision = np.eye(eigenvoices.rank) + weighted_products(voices, voices, stats.zero.sum(axis=0))
    precision -= np.einsum("nev,new->vw", coupling, gains)
    linear = first.sum(axis=0) @ eigenvoices.matrix - np.einsum("ne,nev->v", first @ emotions.matrix, gains)
    return eigenvoices.offsets(np.linalg.solve(precision, linear)[None])


def emotion_directions(by_emotion: Stats, relevance: float) -> Array:
    """Mean offset of each emotion from its speakers' supervectors (eq. 7), (emotion, mixture, feature)."""
    return by_emotion.first / (by_emotion.zero + max(relevance, 1e-6))[..., None]


def emotion_matrix(directions: Array, neutral: int | None) -> Subspace:
    """V, with neutral speech as the origin if there is such a class (eq. 9)."""
    if neutral is not None:
        directions = np.delete(directions - directions[neutral], neutral, axis=0)
    return Subspace(directions.transpose(1, 2, 0))
