"""openSMILE's emobase set: 988 functionals. openSMILE is for non-commercial use only."""

from collections.abc import Iterable

import numpy as np
import opensmile

from emofactor.arrays import Array, Settings
from emofactor.audio import RATE


def extract(signals: Iterable[Array], settings: Settings) -> list[Array]:
    smile = opensmile.Smile(opensmile.FeatureSet.emobase, opensmile.FeatureLevel.Functionals)
    # It converts to 16 bits without clipping.
    return [np.asarray(smile(np.clip(signal, -1, 32767 / 32768), RATE), np.float32).ravel() for signal in signals]
