"""When each channel of a call is active, and whether the channels are only copies of one mix."""

import numpy as np

from emofactor.util.arrays import Array

FRAME_RATE = 10
SAME_SOUND = 0.95  # channels that correlate more carry one mix

# An active channel lies within this of its peak, and that far above its floor.
BELOW_PEAK_DB = 15.0
ABOVE_FLOOR_DB = 10.0


class ActivityMeter:
    """It is shown each block as the call is decoded."""

    def __init__(self, rate: int, channels: int) -> None:
        self._hop = rate // FRAME_RATE
        self._rest = np.zeros((0, channels))
        self._products = np.zeros((channels, channels))
        self._powers: list[Array] = []

    def add(self, block: Array) -> None:
        channels = block.shape[1]
        if channels == 1:
            return
        step = 100 * self._hop  # a long block is copied a little at a time
        for start in range(0, len(block), step):
            samples = np.r_[self._rest, block[start : start + step]]
            whole = len(samples) // self._hop * self._hop
            frames = samples[:whole].reshape(-1, self._hop, channels)
            frames = frames - frames.mean(axis=1, keepdims=True)
            self._products += np.einsum("fsc,fsd->cd", frames, frames)
            self._powers.append(np.square(frames).mean(axis=1))
            self._rest = samples[whole:]

    @property
    def is_one_mix(self) -> bool:
        spread = np.sqrt(self._products.diagonal())
        return not spread.any() or bool((abs(self._products) > SAME_SOUND * np.outer(spread, spread)).all())

    def active(self) -> Array:
        """(frame, channel) flags."""
        levels = 10 * np.log10(np.concatenate(self._powers) + 1e-20)
        floor, peak = np.quantile(levels, [0.1, 0.95], axis=0)
        return levels > np.maximum(peak - BELOW_PEAK_DB, floor + ABOVE_FLOOR_DB)


def share_active(active: Array, channel: int, spans: Array) -> Array:
    """For each (start, end) on a channel, the share of its time in which another channel is active."""
    others = np.delete(active, channel, axis=1).max(axis=1)
    frames = (spans * FRAME_RATE).astype(int).clip(max=len(others) - 1)
    return np.array([others[start : end + 1].mean() for start, end in frames])
