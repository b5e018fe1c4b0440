"""Classifiers of vectors. A new one is a file here and an entry in conf/systems.yaml."""

from typing import Any, ClassVar, Self

from emofactor.backends import linear
from emofactor.util.arrays import Array, Tree
from emofactor.util.component import Component


class Backend(Component):
    regresses: ClassVar[bool] = False
    streams: ClassVar[bool] = False  # it also takes its vectors as a `Streamed` or a `Subset`

    def fit(self, vectors: Any, labels: Array, seed: int) -> Tree:
        """Plain arrays. Labels count from 0 without gaps."""
        raise NotImplementedError

    def regress(self, vectors: Any, ratings: Array) -> Tree:
        """`ratings` is (recording, dimension), with NaN where there is none."""
        raise NotImplementedError

    def score(self, parameters: Tree, vectors: Array) -> Array:
        """(recording, class), higher for likelier classes. It needs only numpy."""
        return linear.score(parameters, vectors)

    def inputs(self, parameters: Tree, vectors: Array) -> Array:
        """The vectors as its weights see them. Adaptation learns on these."""
        return vectors

    def for_copies(self, count: int) -> Self:
        """Its settings for training data that hold each recording under `count` conditions."""
        return self
