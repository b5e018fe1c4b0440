"""How a model does on a corpus that it has not seen, whichever classes that corpus has. Figures are percent."""

from collections.abc import Sequence

import numpy as np

from emofactor.evaluation import metrics
from emofactor.util.arrays import Array

FOUR = ("angry", "happy", "neutral", "sad")
DISTRESS = ("angry", "fearful", "sad")
ALARM_PROBABILITY = 0.7


def _columns(classes: Sequence[str], names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(classes) if name in names]


def class_numbers(labels: Array, classes: Sequence[str]) -> Array:
    """-1 for a label that is no class."""
    numbers = np.full(len(labels), -1)
    for number, name in enumerate(classes):
        numbers[np.asarray(labels) == name] = number
    return numbers


def four_emotions(log_probabilities: Array, classes: Sequence[str], labels: Array) -> tuple[Array, Array]:
    """Which rows are of the four emotions; and for those, whether the best of the four is right."""
    rows, columns = np.isin(labels, FOUR), _columns(classes, FOUR)
    return rows, np.array(classes)[columns][log_probabilities[rows][:, columns].argmax(axis=1)] == labels[rows]


def distress_auc(log_probabilities: Array, classes: Sequence[str], labels: Array) -> float | None:
    """Angry, fearful and sad recordings against neutral ones, by the best of the three less the neutral score."""
    rows = np.isin(labels, (*DISTRESS, "neutral"))
    is_neutral = labels == "neutral"
    if "neutral" not in classes or not 0 < is_neutral.sum() < rows.sum():
        return None
    margins = (
        log_probabilities[:, _columns(classes, DISTRESS)].max(axis=1) - log_probabilities[:, classes.index("neutral")]
    )
    return metrics.auc(margins[rows & ~is_neutral], margins[is_neutral])


def calibration_error(log_probabilities: Array, classes: Sequence[str], labels: Array) -> float:
    reference = class_numbers(labels, classes)
    return metrics.calibration_error(*metrics.reliability(np.exp(log_probabilities), reference))


def alarms(probabilities: Array, classes: Sequence[str]) -> float:
    """The share of recordings whose probability of angry, fearful or sad is high."""
    distress = probabilities[:, _columns(classes, DISTRESS)].sum(axis=1)
    return 100 * float(np.mean(distress > ALARM_PROBABILITY))
