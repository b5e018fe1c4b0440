"""Linear support vector machines, one against the rest (Heracleous et al., eq. 3)."""

import threading

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends.linear import one_column_a_class, score

__all__ = ["fit", "score"]

_LIBLINEAR = threading.Lock()  # it has one random generator for all threads


def fit(vectors: Array, labels: Array, settings: Settings, seed: int) -> Tree:
    from sklearn.svm import LinearSVC

    machine = LinearSVC(C=settings["cost"], class_weight="balanced", max_iter=5000, random_state=seed)
    with _LIBLINEAR:
        machine.fit(vectors, labels)
    return one_column_a_class(machine.coef_, machine.intercept_)
