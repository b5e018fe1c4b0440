"""Linear support vector machines, one for each pair of classes (Heracleous et al., eq. 3)."""

import threading
from itertools import combinations

import numpy as np

from emofactor.backends import Backend, linear
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Cost

_LIBLINEAR = threading.Lock()  # it has one random generator for all threads


class Svm(Backend):
    cost: Cost

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        from sklearn.svm import LinearSVC

        pairs, weights, bias = list(combinations(range(labels.max() + 1), 2)), [], []
        for pair in pairs:
            rows = np.isin(labels, pair)
            centre = linear.class_means(vectors[rows], (labels[rows] == pair[1]).astype(int)).mean(axis=0)
            machine = LinearSVC(C=self.cost, loss="hinge", class_weight="balanced", tol=1e-2, random_state=seed)
            with _LIBLINEAR:  # it also penalises the bias, hence the centring
                machine.fit(vectors[rows] - centre, labels[rows])
            weights.append(machine.coef_[0])
            bias.append(machine.intercept_[0] - centre @ machine.coef_[0])
        return {"pairs": np.array(pairs), "weights": np.array(weights).T, "bias": np.array(bias)}

    def score(self, parameters: Tree, vectors: Array) -> Array:
        """Soft votes: each class loses the logistic loss of its margin against every other."""
        margins, members = (
            2 * linear.score(parameters, vectors),
            np.eye(parameters["pairs"].max() + 1)[parameters["pairs"]],
        )
        return -np.logaddexp(0, margins) @ members[:, 0] - np.logaddexp(0, -margins) @ members[:, 1]
