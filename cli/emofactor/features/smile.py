"""openSMILE's emobase set: 988 functionals. openSMILE is for non-commercial use only."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from emofactor.audio import RATE
from emofactor.features import FrontEnd
from emofactor.util.arrays import Array


class Smile(FrontEnd):
    extra: ClassVar[str] = "smile"
    needs: ClassVar[tuple[str, ...]] = ("opensmile",)

    def extract(self, signals: Iterable[Array]) -> list[Array]:
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet.emobase, opensmile.FeatureLevel.Functionals)
        # It converts to 16 bits without clipping.
        return [np.asarray(smile(np.clip(signal, -1, 32767 / 32768), RATE), np.float32).ravel() for signal in signals]
