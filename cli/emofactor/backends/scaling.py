"""What happens to vectors before a back end sees them: scaling and selection, fitted on training vectors."""

from dataclasses import dataclass, replace

import numpy as np

from emofactor.backends.ridge import Ridge
from emofactor.models.examples import Examples
from emofactor.models.standardise import Standardiser, fit_standardiser
from emofactor.util.arrays import Array

KEPT_EACH_ROUND = 0.8


@dataclass(frozen=True)
class Scaling(Standardiser):
    columns: Array | None = None  # those that are selected

    def apply(self, vectors: Array, method: str) -> Array:
        """`standard`: unit variance in each column. `length`: centred, then of one length. `none`: as they are."""
        scaled = self.standardise(vectors) if method == "standard" else vectors - self.mean
        if method == "length":
            scaled *= scaled.shape[1] ** 0.5 / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-12)
        return scaled if self.columns is None else scaled[:, self.columns]


def fit_scaling(vectors: Array, labels: Array, method: str, select: int) -> Scaling:
    """Only selection uses the labels. It keeps `select` columns; 0 keeps all."""
    width = vectors.shape[1]
    if method == "standard":
        standardiser = fit_standardiser(vectors)
        scaling = Scaling(standardiser.mean, standardiser.scale)
    else:
        mean = vectors.mean(axis=0) if method == "length" else np.zeros(width, vectors.dtype)
        scaling = Scaling(mean, np.ones(width, vectors.dtype))
    if 0 < select < width:
        return replace(scaling, columns=_eliminate(scaling.apply(vectors, method), labels, select))
    return scaling


def _eliminate(vectors: Array, labels: Array, count: int) -> Array:
    """Recursive feature elimination: drop the columns that a ridge classifier leans on least."""
    columns = np.arange(vectors.shape[1])
    ridge = Ridge(type="ridge", penalty=1.0)
    while len(columns) > count:
        importance = np.square(ridge.fit(vectors[:, columns], Examples(labels), seed=0).weights).sum(axis=1)
        kept = max(count, int(KEPT_EACH_ROUND * len(columns)))
        columns = columns[np.argsort(-importance, kind="stable")[:kept]]
    return np.sort(columns)
