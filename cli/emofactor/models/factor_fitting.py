"""The parameters of the factor model, from the scores of speakers whom the back end has not heard."""

import numpy as np

from emofactor.models.factors import FactorModel
from emofactor.models.groups import group_sums, numbered
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array

# A model of one corpus tells the emotions of another source apart much less well than those of its own.
SEPARATIONS = (1.0, 0.65, 0.4)
SPEAKER_PRIOR_RECORDINGS = 2  # shrinks a speaker's offset, or one with few recordings would absorb their noise
NOISE_FLOOR = 0.02  # of the mean variance, in every direction
LEAST_SPEAKER_VARIANCE = 0.1
MIN_RECORDINGS = 2  # of each emotion
BACKFITS = 10

# Without held-out scores, each emotion is taken to lie this far along an axis of its own, in deviations of the noise.
ASSUMED_DISTANCE = 2.5
ASSUMED_SPEAKER_VARIANCE = 0.3


def fit_factors(
    scores: Array, labels: Array, speakers: Array, neutral: int | None, corpora: Array | None = None
) -> FactorModel | None:
    """`scores` is (recording, emotion). Each corpus weighs the same. None if an emotion has too few recordings."""
    from scipy.linalg import eigh

    usable = np.isfinite(scores).all(axis=1)  # a fold may not have learnt every emotion
    count = scores.shape[1]
    if count < 2 or np.bincount(labels[usable], minlength=count).min() < MIN_RECORDINGS:
        return None
    basis = _contrasts(count)
    x = scores[usable] @ basis
    labels = labels[usable]
    speakers = numbered(speakers[usable])
    corpora = np.zeros(len(x), int) if corpora is None else numbered(corpora[usable])
    weights = 1 / np.bincount(corpora)[corpora]

    # Emotion, corpus and speaker are fitted in turn, so that one who lacks an emotion is not shifted by that.
    by_corpus = np.zeros_like(x)
    by_speaker = np.zeros_like(x)
    for _ in range(BACKFITS):
        means = _group_means(x - by_corpus - by_speaker, labels, weights)
        corpus_offsets = _group_means(x - means[labels] - by_speaker, corpora, weights)
        by_corpus = (corpus_offsets - corpus_offsets.mean(axis=0))[corpora]
        recordings = np.bincount(speakers)[:, None]
        speaker_offsets = _group_means(x - means[labels] - by_corpus, speakers, weights)
        by_speaker = (speaker_offsets * recordings / (recordings + SPEAKER_PRIOR_RECORDINGS))[speakers]

    noise = _covariance(x - means[labels] - by_corpus - by_speaker, weights)
    noise += (NOISE_FLOOR * noise.trace() / len(noise) + 1e-9) * np.eye(len(noise))
    speaker_variance, rotation = eigh(_covariance(by_speaker, weights), noise)  # the noise becomes I
    centre = means.mean(axis=0)
    return FactorModel(
        whitening=Linear(basis @ rotation, -centre @ rotation),
        means=(means - centre) @ rotation,
        speaker_variance=np.maximum(speaker_variance, LEAST_SPEAKER_VARIANCE),
        separations=np.array(SEPARATIONS),
        neutral=neutral,
    )


def assumed_factors(count: int, neutral: int | None, scale: float = 1.0) -> FactorModel:
    """For scores of which nothing is known but that, times `scale`, they are log posteriors."""
    basis = _contrasts(count)
    return FactorModel(
        whitening=Linear(scale * basis / ASSUMED_DISTANCE, np.zeros(count - 1)),
        means=ASSUMED_DISTANCE * basis,
        speaker_variance=np.full(count - 1, ASSUMED_SPEAKER_VARIANCE),
        separations=np.array(SEPARATIONS),
        neutral=neutral,
    )


def _contrasts(count: int) -> Array:
    """(emotion, emotion - 1): an orthonormal basis of the differences between scores."""
    return np.linalg.qr(np.eye(count) - 1 / count).Q[:, :-1]


def _group_means(values: Array, groups: Array, weights: Array) -> Array:
    return group_sums(weights[:, None] * values, groups) / np.bincount(groups, weights)[:, None]


def _covariance(values: Array, weights: Array) -> Array:
    """Around 0."""
    return values.T * weights @ values / weights.sum()
