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


def four_emotions(log_probabilities: Array, classes: Sequence[str], labels: Array) -> tuple[Array, Array]:
    """Which rows are of the four emotions; and for those, whether the best of the four is right."""
    rows, columns = np.isin(labels, FOUR), _columns(classes, FOUR)
    return rows, np.array(classes)[columns][log_probabilities[rows][:, columns].argmax(axis=1)] == labels[rows]


def distress_auc(log_probabilities: Array, classes: Sequence[str], labels: Array) -> float | None:
    """Angry, fearful and sad recordings against neutral ones, by the best of the three less the neutral score."""
    from sklearn.metrics import roc_auc_score

    rows = np.isin(labels, (*DISTRESS, "neutral"))
    if "neutral" not in classes or len(set(labels[rows] == "neutral")) < 2:
        return None
    margins = (
        log_probabilities[:, _columns(classes, DISTRESS)].max(axis=1) - log_probabilities[:, classes.index("neutral")]
    )
    return 100 * float(roc_auc_score(labels[rows] != "neutral", margins[rows]))


def calibration_error(log_probabilities: Array, classes: Sequence[str], labels: Array) -> float:
    reference = np.array([classes.index(name) if name in classes else -1 for name in labels])
    return metrics.calibration_error(*metrics.reliability(np.exp(log_probabilities), reference))


def alarms(probabilities: Array, classes: Sequence[str]) -> float:
    """The share of recordings whose probability of angry, fearful or sad is high."""
    distress = probabilities[:, _columns(classes, DISTRESS)].sum(axis=1)
    return 100 * float(np.mean(distress > ALARM_PROBABILITY))
