"""A small multi-layer perceptron with ReLU units."""

import warnings
from typing import Annotated

import numpy as np
from pydantic import Field

from emofactor.backends import Backend, linear
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount, Integer


class Dnn(Backend):
    layers: Annotated[Integer, Field(ge=1, le=20)]
    nodes: Annotated[Integer, Field(ge=1, le=10_000)]
    penalty: Amount
    epochs: Annotated[Integer, Field(ge=1, le=10_000)]

    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        from sklearn.neural_network import MLPClassifier

        warnings.filterwarnings("ignore", module="sklearn.neural_network")  # its epochs are a setting, not a failure
        network = MLPClassifier(
            (self.nodes,) * self.layers,
            alpha=self.penalty,
            batch_size=min(64, len(vectors)),
            max_iter=self.epochs,
            random_state=seed,
        ).fit(vectors, labels)
        hidden = zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True)
        return {
            "hidden": {str(depth): {"weights": weights, "bias": bias} for depth, (weights, bias) in enumerate(hidden)},
            "output": linear.one_column_a_class(network.coefs_[-1].T, network.intercepts_[-1]),
        }

    def score(self, parameters: Tree, vectors: Array) -> Array:
        for depth in range(len(parameters["hidden"])):
            vectors = np.maximum(linear.score(parameters["hidden"][str(depth)], vectors), 0)
        return linear.score(parameters["output"], vectors)
