"""A small multi-layer perceptron with ReLU units."""

import warnings
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from emofactor.backends import Backend
from emofactor.backends.linear import one_column_a_class
from emofactor.models.examples import Examples
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.component import Amount, Integer


@dataclass(frozen=True)
class Perceptron:
    hidden: list[Linear]
    output: Linear

    def score(self, vectors: Array) -> Array:
        for layer in self.hidden:
            vectors = np.maximum(layer.score(vectors), 0)
        return self.output.score(vectors)


class Dnn(Backend):
    scorer: ClassVar[type] = Perceptron
    layers: Annotated[Integer, Field(ge=1, le=20)]
    nodes: Annotated[Integer, Field(ge=1, le=10_000)]
    penalty: Amount
    epochs: Annotated[Integer, Field(ge=1, le=10_000)]

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Perceptron:
        from sklearn.neural_network import MLPClassifier

        warnings.filterwarnings("ignore", module="sklearn.neural_network")  # its epochs are a setting, not a failure
        network = MLPClassifier(
            (self.nodes,) * self.layers,
            alpha=self.penalty,
            batch_size=min(64, len(vectors)),
            max_iter=self.epochs,
            random_state=seed,
        ).fit(vectors, examples.labels)
        hidden = list(map(Linear, network.coefs_[:-1], network.intercepts_[:-1]))
        return Perceptron(hidden, one_column_a_class(network.coefs_[-1].T, network.intercepts_[-1]))
