"""The back end of the general model: ridge regression for corpora that it has not seen."""

from typing import ClassVar

from emofactor.backends import Backend
from emofactor.models import corpus_ridge
from emofactor.models.corpus_ridge import CorpusModel
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array


class CorpusRidge(Backend):
    scorer: ClassVar[type] = CorpusModel
    across_corpora: ClassVar[bool] = True

    def fit(self, vectors: Array, examples: Examples, seed: int) -> CorpusModel:
        return corpus_ridge.fit(vectors, examples)

    def inputs(self, scorer: CorpusModel, vectors: Array) -> Array:
        return scorer.inputs(vectors)
