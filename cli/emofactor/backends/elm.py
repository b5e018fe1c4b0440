"""Extreme learning machines: a fixed random hidden layer, and an output layer that minimises cross-entropy."""

from typing import Annotated

import numpy as np
from pydantic import Field

from emofactor.backends import Backend
from emofactor.backends.linear import one_column_a_class
from emofactor.models.calibration import log_softmax
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Cost, Integer


class Elm(Backend):
    nodes: Annotated[Integer, Field(ge=1, le=10_000)]
    ensemble: Annotated[Integer, Field(ge=1, le=100)]
    cost: Cost

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        from sklearn.linear_model import LogisticRegression

        rng, inputs = np.random.default_rng(seed), vectors.shape[1]
        hidden = rng.standard_normal((self.ensemble, inputs, self.nodes)) / np.sqrt(inputs)
        offsets = 0.5 * rng.standard_normal((self.ensemble, 1, self.nodes))
        outputs = []
        for weights, offset in zip(hidden, offsets, strict=True):
            layer = LogisticRegression(C=self.cost, max_iter=1000).fit(np.tanh(vectors @ weights + offset), labels)
            outputs.append(one_column_a_class(layer.coef_, layer.intercept_))
        return {
            "hidden": hidden,
            "offsets": offsets,
            **{name: np.array([out[name] for out in outputs]) for name in outputs[0]},
        }

    def score(self, parameters: Tree, vectors: Array) -> Array:
        """The mean log posterior of the ensemble."""
        members = zip(*(parameters[name] for name in ("hidden", "offsets", "weights", "bias")), strict=True)
        return np.mean(
            [log_softmax(np.tanh(vectors @ hidden + offset) @ out + bias) for hidden, offset, out, bias in members],
            axis=0,
        )
