"""The MAP offsets of the UBM's means."""

from typing import ClassVar

from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation, Units
from emofactor.util.arrays import Array
from emofactor.util.component import Amount


class Supervector(Representation):
    learns: ClassVar[str] = "ubm"
    on_background: ClassVar[bool] = True
    relevance: Amount

    def vectors(self, fitted: Fitted, stats: Stats, speaker: Stats, units: Units | None = None) -> Array:
        return stats.supervectors(max(self.relevance, 1e-3))
