"""Class-balanced ridge regression onto the labels, or plain ridge regression onto ratings."""

from typing import ClassVar, Self

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import balancing_weights
from emofactor.models.examples import Examples
from emofactor.models.linear import Linear
from emofactor.models.ridge import Design, Streamed, solve
from emofactor.util.arrays import Array
from emofactor.util.component import Amount


class Ridge(Backend):
    regresses: ClassVar[bool] = True
    streams: ClassVar[bool] = True
    penalty: Amount

    def fit(self, vectors: Design, examples: Examples, seed: int) -> Linear:
        targets = np.eye(examples.class_count)[examples.labels]
        return solve(vectors, targets, balancing_weights(examples.labels), self.penalty)

    def regress(self, vectors: Array | Streamed, ratings: Array) -> Linear:
        rated = ~np.isnan(ratings)
        if rated.all():
            return solve(vectors, ratings, rated[:, 0], self.penalty)
        # Each dimension learns from its own rows: the others get no weight.
        targets = np.nan_to_num(ratings)
        fits = [solve(vectors, targets[:, [own]], rated[:, own], self.penalty) for own in range(ratings.shape[1])]
        return Linear(np.hstack([fit.weights for fit in fits]), np.hstack([fit.bias for fit in fits]))

    def for_copies(self, count: int) -> Self:
        return self.model_copy(update={"penalty": self.penalty * count})  # a recording's copies count as one
