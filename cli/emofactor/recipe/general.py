"""The jobs of a general model: one training set of several corpora. Every other corpus tests it."""

from dataclasses import replace

from emofactor.data.selection import Selection
from emofactor.data.utterance import CLEAN
from emofactor.models.corpus_ridge import CONVERSATION, SOUNDS, WARPED
from emofactor.recipe.chains import Chains
from emofactor.recipe.corpora import Corpus
from emofactor.recipe.experiment import TEST
from emofactor.recipe.graph import Listed
from emofactor.recipe.tasks import merged
from emofactor.run.runnable import Cost
from emofactor.util.errors import UserError, raise_all

DEFAULT_SYSTEM = "general"


class General:
    def __init__(self, chains: Chains, published: tuple[str, ...], systems: list[str]) -> None:
        """`published` names the corpora that train it, besides the user's own."""
        config = chains.config
        self.system = systems[0] if systems else DEFAULT_SYSTEM
        if systems[1:] or not config.classifier_of(self.system).backend.across_corpora:
            raise UserError("this recipe trains one system at a time: general, general-large, or one like them")
        self.settings = config.general
        self.features = config.general_features(self.system)

        found = [corpus for corpus in chains.corpora.values() if corpus.utterances]
        self.missing = [chains.corpora[name].missing for name in published if chains.corpora[name].missing]
        self.trained = [c for c in found if c.name in published or (c.own and c.name != TEST)]
        self.unlabelled = [corpus for corpus in found if not corpus.labelled]
        self.tested = [corpus for corpus in found if corpus.labelled and corpus not in self.trained]
        if len(self.trained) < 2:
            raise_all("a general model needs two labelled corpora or more", self.missing or ["give one with --corpus"])
        for corpus in self.tested:
            self.usable(corpus)  # refuses it now, and not after the training

        # Features are extracted for whole corpora, so the recordings of other emotions are taken out first.
        narrowed = {corpus.name: replace(corpus, utterances=self.usable(corpus)) for corpus in self.trained}
        chains = Chains(config, chains.corpora | narrowed, chains.graph, chains.seed, chains.neutral)
        originals = merged(map(self.usable, self.trained))
        labelled = merged([originals, self._copies(originals, config.systems[self.system].one_copy)])
        train = merged([labelled, *map(self._unlabelled_rows, self.unlabelled)])
        folder = chains.graph.folder / self.system
        conditions = self.settings.augmentation
        backend = chains.graph.add(
            "train-general",
            [chains.features(self.features, train, conditions), chains.features("functionals", labelled, conditions)],
            folder / "backend.h5",
            Cost(size=2e6),
            system=self.system,
            utterances=Listed(folder / "train.list", train),
            data=chains.data,
            config=chains.settings,
        )
        titles = [corpus.title for corpus in self.trained + self.unlabelled]
        self.model = chains.graph.add("make-model", [backend], folder / "model.h5", name=self.system, corpus=titles)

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

    def _copies(self, originals: Selection, one_copy: bool) -> Selection:
        conditions = self.settings.augmentation
        return originals.under_one_of(*conditions) if one_copy and conditions else originals.under(*conditions)

    def _unlabelled_rows(self, corpus: Corpus) -> Selection:
        """Read speech also shows, in warped copies, what is not natural speech."""
        if corpus.name in (CONVERSATION, SOUNDS):
            return corpus.utterances
        return corpus.utterances.under(CLEAN, WARPED)
