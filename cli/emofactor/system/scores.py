"""A system's scores, and the probabilities that follow from them."""

from typing import NamedTuple

import numpy as np

from emofactor.models.calibration import log_softmax
from emofactor.system.classifier import IMPOSSIBLE
from emofactor.util.arrays import Array


class Scores(NamedTuple):
    classes: list[str]
    raw: Array  # (recording, class), before calibration
    familiarity: Array  # (recording,): 1 if it resembles the training set, and less the less it does
    languages: list[str] | None = None  # a two-level system's
    conversation: Array = np.zeros(0)  # (recording,): the prior that it is conversation, from its sound

    def on(self, classes: list[str]) -> Array:
        """In the columns of `classes`; -inf for those that the back end never saw."""
        table = np.full((len(self.raw), len(classes)), -np.inf)
        columns = [classes.index(name) for name in self.classes]
        table[:, columns] = np.where(self.raw <= IMPOSSIBLE, -np.inf, self.raw)
        return table

    def log_probabilities(self, scale: float, classes: list[str]) -> Array:
        return log_softmax(scale * self.familiarity[:, None] * self.on(classes))
