"""The jobs of the general model: one training set of several corpora, and every other corpus as a test."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.data.selection import Selection
from emofactor.data.utterance import CLEAN
from emofactor.recipe.chains import Chains
from emofactor.recipe.corpora import Corpus
from emofactor.recipe.experiment import TEST
from emofactor.recipe.graph import Cost, Listed
from emofactor.recipe.tasks import merged
from emofactor.util.errors import UserError, raise_all

NAME, CONVERSATION = "general", "talk"
CHANNELS = (CLEAN, "phone")
CONVERSATION_FOLDS = 3


class Test(NamedTuple):
    corpus: Corpus
    condition: str
    folds: list[tuple[Selection, Path]]  # its recordings, and their scores


class General:
    def __init__(self, chains: Chains, published: tuple[str, ...], name: str = NAME) -> None:
        self.chains, self.settings, self.folder = chains, chains.config.general, chains.graph.folder / name
        found = [corpus for corpus in chains.corpora.values() if corpus.utterances]
        self.missing = [chains.corpora[key].missing for key in published if chains.corpora[key].missing]
        self.trained = [c for c in found if c.name in published or (c.own and c.name != TEST)]
        self.ordinary = [corpus for corpus in found if not corpus.labelled]  # conversation, and read speech
        turns = merged(corpus.utterances for corpus in self.ordinary if corpus.name == CONVERSATION)
        if len(self.trained) < 2:
            raise_all("a general model needs two labelled corpora or more", self.missing or ["give one with --corpus"])
        self.acted = merged(map(self.usable, self.trained))
        backend = self._backend(self.folder, turns)
        titles = [corpus.title for corpus in self.trained + self.ordinary]
        self.model = chains.graph.add("make-model", [backend], self.folder / "model.h5", name=name, corpus=titles)
        self.tests = [
            Test(corpus, condition, [self._scores(self.folder, backend, corpus.name, self.usable(corpus), condition)])
            for corpus in found
            for condition in CHANNELS * (corpus.labelled and corpus not in self.trained)
        ]
        if turns:
            self._test_conversation(chains.corpora[CONVERSATION])

    def usable(self, corpus: Corpus) -> Selection:
        """Its recordings of the model's emotions. Those that a user marked `test` are not trained on."""
        chosen = corpus.utterances.where(
            lambda u: u.emotion in self.settings.emotions and (u.split != "test" or corpus not in self.trained)
        )
        if not chosen:
            raise UserError(
                f"{corpus.title} has none of the emotions {', '.join(self.settings.emotions)};"
                " map its labels to these with labels.mapping"
            )
        return chosen

    def _backend(self, folder: Path, conversation: Selection) -> Path:
        read, chains = [corpus.utterances for corpus in self.ordinary if corpus.name != CONVERSATION], self.chains
        train = merged([merged([self.acted, conversation]).under(CLEAN, *self.settings.augmentation), *read])
        inputs = [chains.features(name, train) for name in (self.chains.config.general_features, "functionals")]
        options = {"utterances": Listed(folder / "train.list", train), "data": chains.data, "config": chains.settings}
        return chains.graph.add("train-general", inputs, folder / "backend.h5", Cost(2e6), **options)

    def _scores(
        self, folder: Path, backend: Path, name: str, test: Selection, condition: str
    ) -> tuple[Selection, Path]:
        listed = Listed(folder / f"{name}.{condition}.list", test.under(condition))
        inputs = [backend, self.chains.features(self.chains.config.general_features, listed.utterances)]
        return listed.utterances, self.chains.graph.add(
            "score", inputs, listed.path.with_suffix(".h5"), utterances=listed
        )

    def _test_conversation(self, corpus: Corpus) -> None:
        """It trains the model too, so each part is scored by a model that has not heard its speakers or recordings."""
        parts, folds = _unconnected(corpus.utterances), {condition: [] for condition in CHANNELS}  # type: ignore[var-annotated]
        for number, held in enumerate(parts, 1):
            folder = self.folder / f"{corpus.name}{number}"
            backend = self._backend(folder, merged(part for part in parts if part is not held))
            for condition in CHANNELS:
                folds[condition].append(self._scores(folder, backend, "test", held, condition))
        self.tests += [Test(corpus, condition, own) for condition, own in folds.items()]


def _unconnected(turns: Selection) -> list[Selection]:
    """Parts that share neither a speaker nor a recording."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, nodes = np.unique(turns.column("speaker_id") + turns.column("path"), return_inverse=True)
    people, recordings = np.split(nodes, 2)
    links = coo_array((np.ones(len(turns)), (people, recordings)), (len(names), len(names)))
    folds = connected_components(links, directed=False)[1][people] % CONVERSATION_FOLDS
    return [Selection(u for u, own in zip(turns, folds, strict=True) if own == fold) for fold in np.unique(folds)]
