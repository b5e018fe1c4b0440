"""The back end of the general model. `train-general` fits it, since it must know each recording's corpus."""

from emofactor.backends import Backend
from emofactor.models import corpus_ridge
from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError


class CorpusRidge(Backend):
    def fit(self, vectors: Array, labels: Array, seed: int) -> Tree:
        raise UserError("this back end learns from several corpora; train it with 'emofactor train-general'")

    def score(self, parameters: Tree, vectors: Array) -> Array:
        return corpus_ridge.score(parameters, vectors)

    def inputs(self, parameters: Tree, vectors: Array) -> Array:
        return corpus_ridge.scaled(parameters, vectors)
