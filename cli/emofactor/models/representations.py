"""Fitted maps from the statistics of recordings to vectors. The stages and `predict` both use these."""

from collections.abc import Sequence

from emofactor.arrays import Array, Settings, Tree
from emofactor.models.emotion_space import without_speaker
from emofactor.models.gmm import Gmm
from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace


class Supervectors:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.ubm, self.relevance = Gmm(**tree["ubm"]), max(settings["relevance"], 1e-3)

    def vectors(self, stats: Stats) -> Array:
        return stats.supervectors(self.relevance)


class IVectors:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.ubm, self.subspace = Gmm(**tree["ubm"]), Subspace(tree["total_variability"])

    def vectors(self, stats: Stats) -> Array:
        return self.subspace.factors(stats)


class EmotionFactors:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.ubm = Gmm(**tree["ubm"])
        self.eigenvoices, self.emotions = Subspace(tree["eigenvoices"]), Subspace(tree["emotion_matrix"])

    def vectors(self, stats: Stats, speaker: Stats, units: Sequence[Sequence[int]] | None = None) -> Array:
        """Eq. 3. `speaker` is all that is known of the speaker: one row, or one for each recording."""
        compensated = without_speaker(stats, speaker, self.eigenvoices)
        return self.emotions.factors(compensated.pool(units) if units else compensated)


REPRESENTATIONS: dict[str, type] = {"supervector": Supervectors, "ivector": IVectors, "emotion-factors": EmotionFactors}
