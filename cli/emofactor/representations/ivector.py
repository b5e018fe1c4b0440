"""i-vectors (Heracleous et al.), from a UBM and a total variability matrix of the training set."""

from typing import ClassVar

from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation, SubspaceSettings, UbmSettings, Units
from emofactor.util.arrays import Array


class IVector(Representation):
    learns: ClassVar[str] = "total-variability"
    subspaces: ClassVar[tuple[str, ...]] = ("total_variability",)
    ubm: UbmSettings
    total_variability: SubspaceSettings

    def vectors(self, fitted: Fitted, stats: Stats, speaker: Stats, units: Units | None = None) -> Array:
        return fitted.subspaces["total_variability"].factors(stats)
