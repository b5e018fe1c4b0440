"""Class-balanced ridge regression onto the labels, or plain ridge regression onto ratings."""

from typing import ClassVar, Self

import numpy as np

from emofactor.backends import Backend
from emofactor.backends.linear import balancing_weights
from emofactor.models.ridge import Design, Streamed, solve
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Amount


class Ridge(Backend):
    regresses: ClassVar[bool] = True
    streams: ClassVar[bool] = True
    penalty: Amount

    def fit(self, vectors: Design, labels: Array, seed: int) -> Tree:
        return solve(vectors, np.eye(labels.max() + 1)[labels], balancing_weights(labels), self.penalty)

    def regress(self, vectors: Array | Streamed, ratings: Array) -> Tree:
        rated = ~np.isnan(ratings)
        together = [slice(None)] if rated.all() else [[column] for column in range(ratings.shape[1])]
        fits = [solve(vectors, np.nan_to_num(ratings[:, own]), rated[:, own][:, 0], self.penalty) for own in together]
        return {name: np.hstack([fit[name] for fit in fits]) for name in fits[0]}

    def for_copies(self, count: int) -> Self:
        return self.model_copy(update={"penalty": self.penalty * count})  # a recording's copies count as one
