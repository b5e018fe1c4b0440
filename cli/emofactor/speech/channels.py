"""Telling two people on two channels from stereo of one voice, and a channel's own speech from crosstalk."""

from itertools import permutations

import numpy as np
import scipy

from emofactor.audio import AudioError
from emofactor.audio.clean import peak_of
from emofactor.util.arrays import Array

LEAK_BELOW_DB, LEAK_CORRELATION = 10.0, 0.8
SWING_DB = 18.0  # of the balance between two channels, from one person's speech to the other's
RELATED_CORRELATION, UNRELATED_BONUS_DB = 0.7, 8.0  # people who talk at once swing it less
# In frames:
SMOOTHING, LEAK_SPAN, ECHO_SPAN, MIN_LEAD = 5, 51, 41, 25


class SeveralVoicesError(AudioError):
    """Mixing the channels would make one voice of two people."""


class Envelopes:
    """The amplitude of each channel in frames of 10 ms."""

    def __init__(self, samples: Array, rate: int) -> None:
        hop, scale = min(rate // 100, len(samples)), peak_of(samples)
        frames = [(side[: len(side) // hop * hop] / scale).reshape(-1, hop).std(axis=1) for side in samples.T]
        self.frame_rate = rate / hop
        self.amplitudes = scipy.ndimage.uniform_filter1d(np.array(frames, np.float64), SMOOTHING).clip(
            1e-7
        )  # (channel, frame)

    def frames_at(self, seconds: Array) -> Array:
        return np.minimum((seconds * self.frame_rate).astype(int), self.amplitudes.shape[1] - 1)

    def lead(self, one: int, other: int, times: Array) -> float:
        """By how many dB one channel is the louder, in its best quarter second of those at `times`."""
        own, theirs = self.amplitudes[[one, other]]
        (first, shared), (_, second) = np.cov(own, theirs)
        related = shared > RELATED_CORRELATION * np.sqrt(first * second)
        if related:  # a far microphone still rings when a near one has fallen silent
            theirs = scipy.ndimage.maximum_filter1d(theirs, ECHO_SPAN)
        lead = np.sort(20 * np.log10(own / theirs)[self.frames_at(times)])[-MIN_LEAD]
        return lead if related or lead <= 0 else lead + UNRELATED_BONUS_DB

    def leaks(self, channel: int) -> Array:
        """Flags for the frames in which the channel only follows a much louder one."""
        own, mean = self.amplitudes[channel], _local_mean(self.amplitudes)
        variance = (_local_mean(self.amplitudes**2) - mean**2).clip(1e-20)
        covariance = _local_mean(self.amplitudes * own) - mean * mean[channel]
        follows = covariance > LEAK_CORRELATION * np.sqrt(variance * variance[channel])
        return (follows & (mean > mean[channel] * 10 ** (LEAK_BELOW_DB / 20))).any(axis=0)


class Balance:
    """How far each channel has led each other one while it spoke. One voice keeps the balance where it is."""

    def __init__(self, channels: int) -> None:
        self.leads = np.full((channels, channels), -np.inf)  # in dB

    def update(self, envelopes: Envelopes, speaking: dict[int, Array]) -> None:
        """`speaking` has the times of each channel's speech. Raises once two channels have each had the lead."""
        for one, other in permutations(range(len(self.leads)), 2):
            if len(speaking.get(one, ())) >= MIN_LEAD:
                lead = envelopes.lead(one, other, speaking[one])
                self.leads[one, other] = max(self.leads[one, other], lead)
        if ((self.leads > 0) & (self.leads.T > 0) & (self.leads + self.leads.T > SWING_DB)).any():
            raise SeveralVoicesError("its channels carry different people")


def _local_mean(values: Array) -> Array:
    return scipy.ndimage.uniform_filter1d(values, LEAK_SPAN)
