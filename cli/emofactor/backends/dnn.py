"""A small multi-layer perceptron with ReLU units."""

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.backends import linear


def fit(vectors: Array, labels: Array, settings: Settings, seed: int) -> Tree:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (settings["nodes"],) * settings["layers"],
        alpha=settings["penalty"],
        batch_size=min(64, len(vectors)),
        max_iter=settings["epochs"],
        random_state=seed,
    ).fit(vectors, labels)
    hidden = zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True)
    return {
        "hidden": {str(depth): {"weights": weights, "bias": bias} for depth, (weights, bias) in enumerate(hidden)},
        "output": linear.one_column_a_class(network.coefs_[-1].T, network.intercepts_[-1]),
    }


def score(parameters: Tree, vectors: Array) -> Array:
    for depth in range(len(parameters["hidden"])):
        vectors = np.maximum(linear.score(parameters["hidden"][str(depth)], vectors), 0)
    return linear.score(parameters["output"], vectors)
