"""A linear-chain CRF whose every sequence is one vector (Heracleous et al., eqs. 1 and 2), trained by CRFsuite."""

import tempfile
from pathlib import Path

import numpy as np

from emofactor.backends import Backend
from emofactor.models.examples import Examples
from emofactor.models.linear import Linear
from emofactor.util.arrays import Array
from emofactor.util.component import Cost


class Crf(Backend):
    cost: Cost

    def fit(self, vectors: Array, examples: Examples, seed: int) -> Linear:
        import pycrfsuite

        # CRFsuite drops a feature whose values sum below minfreq, as half of a centred vector's do.
        options = {"c2": 0.5 / self.cost, "feature.minfreq": -1e30, "feature.possible_states": True, "epsilon": 1e-6}
        trainer = pycrfsuite.Trainer("lbfgs", options, verbose=False)
        names = [str(index) for index in range(vectors.shape[1] + 1)]  # the last is the bias
        for vector, label in zip(vectors, examples.labels, strict=True):
            features = dict(zip(names, [*vector.tolist(), 1.0], strict=True))
            trainer.append([features], [str(label)])
        weights = np.zeros((len(names), examples.class_count))
        with tempfile.TemporaryDirectory() as scratch:
            path = str(Path(scratch, "model"))
            trainer.train(path)
            tagger = pycrfsuite.Tagger()
            with tagger.open(path):
                for (name, label), weight in tagger.info().state_features.items():
                    weights[int(name), int(label)] = weight
        return Linear(weights=weights[:-1], bias=weights[-1])
