"""Decoded sound, as every reader hands it over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from emofactor.audio import MAX_CHANNELS, SOURCE_RATES, AudioError
from emofactor.util.arrays import Array

BLOCK_SAMPLES = 1 << 18
Note = Callable[[str], None]  # is told what is wrong with a recording that can be used all the same


@dataclass(frozen=True)
class Stream:
    rate: int
    channels: int
    seconds: float  # only a damaged file can turn out shorter when it is read
    blocks: Callable[[int], Iterator[Array]]  # first sample -> (sample, channel) float32 blocks

    def __post_init__(self) -> None:
        if not SOURCE_RATES[0] <= self.rate <= SOURCE_RATES[1]:
            raise AudioError("its sample rate of {} Hz is outside {} to {} Hz".format(self.rate, *SOURCE_RATES))
        if self.channels > MAX_CHANNELS:
            raise AudioError(f"it has {self.channels} channels; the limit is {MAX_CHANNELS}")


def finite(block: Array) -> Array:
    if not np.isfinite(block).all():
        raise AudioError("it holds samples that are not numbers (NaN or infinity)")
    return block


def cut_short(share: float) -> str:
    return f"it ends before its header says, at {min(round(100 * share), 99)}% of its length; what is there is used"
