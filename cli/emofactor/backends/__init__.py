"""Classifiers of vectors. A new one is a file here and an entry in conf/systems.yaml."""

from typing import Any, ClassVar, Protocol, Self

from emofactor.models.examples import Examples
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.component import Component


class Scorer(Protocol):
    """What a back end has learnt: a dataclass of arrays, which needs only numpy to score."""

    def score(self, vectors: Array) -> Array:
        """(recording, class), higher for likelier classes."""


class Backend(Component):
    scorer: ClassVar[type] = Linear  # the type that `fit` returns
    regresses: ClassVar[bool] = False
    streams: ClassVar[bool] = False  # it also takes its vectors as a `Streamed` or a `Subset`
    across_corpora: ClassVar[bool] = False  # it needs each row's origin, and also learns from rows without a label

    def fit(self, vectors: Any, examples: Examples, seed: int) -> Scorer:
        raise NotImplementedError

    def regress(self, vectors: Any, ratings: Array) -> Scorer:
        """`ratings` is (recording, dimension), with NaN where there is none."""
        raise NotImplementedError

    def inputs(self, scorer: Any, vectors: Array) -> Array:
        """The vectors as its weights see them. Adaptation learns on these."""
        return vectors

    def for_copies(self, count: int) -> Self:
        """Its settings for training data that hold each recording under `count` conditions."""
        return self
