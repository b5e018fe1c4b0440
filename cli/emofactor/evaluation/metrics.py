"""Figures, in percent unless they say otherwise."""

import numpy as np

from emofactor.util.arrays import Array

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
    return 100 * _hits(confusion) / np.where(totals > 0, totals, np.nan)


def precisions(confusion: Array) -> Array:
    """0 for a class that was never predicted."""
    return 100 * _hits(confusion) / np.maximum(confusion.sum(axis=-2), 1e-12)


def mean_recall(confusion: Array) -> Array:
    """Heracleous et al., eq. 7."""
    return np.nanmean(recalls(confusion), axis=-1)


def macro_precision(confusion: Array) -> Array:
    """Over the classes of the references, like mean recall."""
    return _mean_over_references(precisions(confusion), confusion)


def macro_f1(confusion: Array) -> Array:
    """The mean of each class's F1, over the classes of the references."""
    totals = confusion.sum(axis=-1) + confusion.sum(axis=-2)
    return _mean_over_references(200 * _hits(confusion) / np.maximum(totals, 1e-12), confusion)


def summary(confusion: Array) -> dict[str, float]:
    measures = {"accuracy": accuracy, "uar": mean_recall, "macro_f1": macro_f1, "macro_precision": macro_precision}
    return {name: float(measure(confusion)) for name, measure in measures.items()}


def _hits(confusion: Array) -> Array:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _mean_over_references(shares: Array, confusion: Array) -> Array:
    return np.mean(shares, axis=-1, where=confusion.sum(axis=-1) > 0)


def chance(confusion: Array) -> Array:
    """The confusion to expect from guessing each class equally often. Any figure above can be taken of it."""
    return np.outer(confusion.sum(axis=1), np.full(len(confusion), 1 / len(confusion)))


def concordance(reference: Array, predicted: Array) -> Array:
    """Lin's concordance correlation, from -1 to 1, of each column. It is 0 where either side is constant."""
    reference, predicted = np.asarray(reference, float), np.asarray(predicted, float)
    covariance = ((reference - reference.mean(axis=0)) * (predicted - predicted.mean(axis=0))).mean(axis=0)
    spread = reference.var(axis=0) + predicted.var(axis=0) + (reference.mean(axis=0) - predicted.mean(axis=0)) ** 2
    return 2 * covariance / np.where(spread > 1e-20 * np.square(reference).mean(axis=0), spread, np.inf)


def detection_errors(scores: Array, reference: Array) -> tuple[Array, Array]:
    """False-alarm and miss rates at every threshold, with each recording a trial for each class."""
    from sklearn.metrics import roc_curve

    targets = reference[:, None] == np.arange(scores.shape[1])
    false_alarms, hits, _ = roc_curve(targets.ravel(), np.maximum(scores, -1e30).ravel())
    return false_alarms, 1 - hits


def equal_error_rate(false_alarms: Array, misses: Array) -> float:
    return 100 * float(np.interp(0, false_alarms - misses, false_alarms))


def auc(targets: Array, others: Array) -> float:
    """The area under the ROC curve: how often a target scores higher than one of the others. Ties count half."""
    targets, others = np.sort(targets), np.sort(others)
    beaten = (np.searchsorted(others, targets, "left") + np.searchsorted(others, targets, "right")) / 2
    return 100 * float(beaten.mean()) / len(others)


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


def calibration_error(confidence: Array, correct: Array, counts: Array) -> float:
    """The mean gap between confidence and accuracy over the bins of `reliability`."""
    return 100 * float(np.average(np.abs(confidence - correct), weights=counts))
