"""The back end of the general model: ridge regression for corpora that it has not seen."""

from typing import ClassVar

from emofactor.backends import Backend
from emofactor.data.utterance import COPIES
from emofactor.models import corpus_ridge
from emofactor.models.corpus_ridge import CorpusModel, Penalties
from emofactor.models.examples import Examples
from emofactor.util.arrays import Array
from emofactor.util.component import Amount


class CorpusRidge(Backend):
    scorer: ClassVar[type] = CorpusModel
    across_corpora: ClassVar[bool] = True
    # See Penalties. The defaults serve stored models, which state none of these.
    penalty: Amount = 1e-3
    speaker_weight: Amount = 0.0
    style_weight: Amount = 0.0
    phone_weight: Amount = 0.0
    crop_weight: Amount = 0.0
    copy_weight: Amount = 0.0  # of each other kind of copy
    longest_seconds: Amount = 0.0  # of speech that `predict` scores at once; more goes by segments. 0: any amount

    def fit(self, vectors: Array, examples: Examples, seed: int) -> CorpusModel:
        copies = dict.fromkeys(COPIES, self.copy_weight) | {"phone": self.phone_weight, "crop": self.crop_weight}
        penalties = Penalties(self.penalty, self.speaker_weight, self.style_weight, copies)
        return corpus_ridge.fit(vectors, examples, penalties)

    def inputs(self, scorer: CorpusModel, vectors: Array) -> Array:
        return scorer.inputs(vectors)
