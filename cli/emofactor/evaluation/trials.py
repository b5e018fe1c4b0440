"""Answers on test recordings, and the figures that follow from the answers alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emofactor.evaluation import intervals, metrics
from emofactor.util.arrays import Array, Settings


@dataclass(frozen=True)
class Trials:
    """Arrays of numbers, one entry for each answer. Repeated splits ask about a recording more than once."""

    reference: Array
    predicted: Array
    speakers: Array
    recordings: Array
    classes: int

    def where(self, chosen: Array) -> "Trials":
        return Trials(
            self.reference[chosen], self.predicted[chosen], self.speakers[chosen], self.recordings[chosen], self.classes
        )

    def confusions(self, groups: Array) -> Array:
        return metrics.confusions(self.reference, self.predicted, groups, self.classes)

    @cached_property
    def confusion(self) -> Array:
        return self.confusions(np.zeros_like(self.reference))[0]

    @cached_property
    def _once_each(self) -> tuple[Array, Array, Array]:
        """Each recording's share of right answers, its speaker and its class."""
        _, first, places, counts = np.unique_all(self.recordings)
        correct = np.bincount(places, self.reference == self.predicted) / counts
        return correct, self.speakers[first], self.reference[first]

    @cached_property
    def figures(self) -> Settings:
        figures, (correct, speakers, classes) = metrics.summary(self.confusion), self._once_each
        return {
            "n": len(self.reference),
            **figures,
            "interval": _around(figures["accuracy"], intervals.of_share(correct, speakers)),
            "uar_interval": _around(figures["uar"], intervals.of_share(correct, speakers, classes)),
        }

    def minus(self, other: "Trials", measure: str = "accuracy") -> tuple[float, list[float]]:
        """The difference in `accuracy` or `uar` on the same recordings, with its interval."""
        points = self.figures[measure] - other.figures[measure]
        correct, speakers, classes = self._once_each
        balanced = classes if measure == "uar" else None
        return points, _around(points, intervals.of_difference(correct, other._once_each[0], speakers, balanced))


def _around(figure: float, interval: list[float]) -> list[float]:
    """A figure counts every answer, and its interval every recording once."""
    return [min(interval[0], figure), max(interval[1], figure)]
