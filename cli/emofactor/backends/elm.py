"""Extreme learning machines: a fixed random hidden layer, and an output layer that minimises cross-entropy."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from emofactor.backends import Backend
from emofactor.backends.linear import one_column_a_class
from emofactor.models.calibration import log_softmax
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array
from emofactor.util.component import Cost, Integer


@dataclass(frozen=True)
class Ensemble:
    hidden: Array  # (machine, column, node)
    offsets: Array  # (machine, 1, node)
    weights: Array  # (machine, node, class)
    bias: Array  # (machine, class)

    def score(self, vectors: Array) -> Array:
        """The mean log posterior of the machines."""
        activations = np.tanh(vectors @ self.hidden + self.offsets)
        scores = activations @ self.weights + self.bias[:, None]
        return np.mean([log_softmax(machine) for machine in scores], axis=0)


class Elm(Backend):
    scorer: ClassVar[type] = Ensemble
    nodes: Annotated[Integer, Field(ge=1, le=10_000)]
    ensemble: Annotated[Integer, Field(ge=1, le=100)]
    cost: Cost

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Ensemble:
        from sklearn.linear_model import LogisticRegression

        rng = np.random.default_rng(seed)
        width = vectors.shape[1]
        hidden = rng.standard_normal((self.ensemble, width, self.nodes)) / np.sqrt(width)
        offsets = 0.5 * rng.standard_normal((self.ensemble, 1, self.nodes))
        outputs = []
        for weights, offset in zip(hidden, offsets, strict=True):
            activations = np.tanh(vectors @ weights + offset)
            layer = LogisticRegression(C=self.cost, max_iter=1000).fit(activations, examples.labels)
            outputs.append(one_column_a_class(layer.coef_, layer.intercept_))
        return Ensemble(
            hidden,
            offsets,
            weights=np.array([output.weights for output in outputs]),
            bias=np.array([output.bias for output in outputs]),
        )
