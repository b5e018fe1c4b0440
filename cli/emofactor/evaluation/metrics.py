"""Figures, in percent unless they say otherwise."""

import numpy as np

from emofactor.arrays import Array

RESAMPLES = 2_000
RELIABILITY_BINS = 10


def confusions(reference: Array, predicted: Array, speakers: Array, classes: int) -> Array:
    """Counts, (speaker, reference, predicted)."""
    counts = np.zeros((speakers.max() + 1, classes, classes))
    np.add.at(counts, (speakers, reference, predicted), 1)
    return counts


def accuracy(confusion: Array) -> Array:
    return 100 * np.trace(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))


def recalls(confusion: Array) -> Array:
    """NaN for a class that was never the reference."""
    totals = confusion.sum(axis=-1)
    return 100 * np.diagonal(confusion, axis1=-2, axis2=-1) / np.where(totals > 0, totals, np.nan)


def mean_recall(confusion: Array) -> Array:
    """Heracleous et al., eq. 7."""
    return np.nanmean(recalls(confusion), axis=-1)


def resampled(by_speaker: Array, seed: int) -> Array:
    """Confusions of speakers drawn with replacement. The same seed draws the same speakers, which pairs systems."""
    speakers = len(by_speaker)
    draws = np.random.default_rng(seed).multinomial(speakers, np.full(speakers, 1 / speakers), RESAMPLES)
    return np.tensordot(draws, by_speaker, 1)


def interval(values: Array) -> list[float]:
    return np.percentile(values, [2.5, 97.5]).tolist()


def detection_errors(scores: Array, reference: Array) -> tuple[Array, Array]:
    """False-alarm and miss rates at every threshold, with each recording a trial for each class."""
    from sklearn.metrics import roc_curve

    targets = reference[:, None] == np.arange(scores.shape[1])
    false_alarms, hits, _ = roc_curve(targets.ravel(), np.maximum(scores, -1e30).ravel())
    return false_alarms, 1 - hits


def equal_error_rate(false_alarms: Array, misses: Array) -> float:
    return 100 * float(np.interp(0, false_alarms - misses, false_alarms))


def log_loss(log_probabilities: Array, reference: Array) -> float:
    """In nats; a probability counts as at least 1e-15."""
    return -float(np.maximum(log_probabilities[np.arange(len(reference)), reference], np.log(1e-15)).mean())


def reliability(probabilities: Array, reference: Array) -> tuple[Array, Array, Array]:
    """Mean confidence, share correct and count, in bins of the winning class's probability."""
    confidence, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == reference
    bins = np.minimum((confidence * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidence)[used] / counts[used],
        np.bincount(bins, correct)[used] / counts[used],
        counts[used],
    )
