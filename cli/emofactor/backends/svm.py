"""Linear support vector machines, one for each pair of classes (Heracleous et al., eq. 3)."""

import threading
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import class_means
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array
from emofactor.util.component import Cost

_LIBLINEAR = threading.Lock()  # it has one random generator for all threads


@dataclass(frozen=True)
class Machines:
    pairs: Array  # (machine, 2): a positive margin favours the second class
    weights: Array  # (column, machine)
    bias: Array

    def score(self, vectors: Array) -> Array:
        """Soft votes: each class loses the logistic loss of its margin against every other."""
        margins = 2 * (vectors @ self.weights + self.bias)
        first, second = np.eye(self.pairs.max() + 1)[self.pairs.T]  # each (machine, class)
        return -np.logaddexp(0, margins) @ first - np.logaddexp(0, -margins) @ second


class Svm(Backend):
    scorer: ClassVar[type] = Machines
    cost: Cost

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Machines:
        from sklearn.svm import LinearSVC

        pairs = list(combinations(range(examples.class_count), 2))
        weights = []
        bias = []
        for pair in pairs:
            rows = np.isin(examples.labels, pair)
            labels = (examples.labels[rows] == pair[1]).astype(int)
            centre = class_means(vectors[rows], labels).mean(axis=0)  # liblinear also penalises the bias
            machine = LinearSVC(C=self.cost, loss="hinge", class_weight="balanced", tol=1e-2, random_state=seed)
            with _LIBLINEAR:
                machine.fit(vectors[rows] - centre, labels)
            weights.append(machine.coef_[0])
            bias.append(machine.intercept_[0] - centre @ machine.coef_[0])
        return Machines(np.array(pairs), np.array(weights).T, np.array(bias))
