"""Telling two speakers on two channels from stereo of one, and a channel's own speech from crosstalk."""

from itertools import permutations

import numpy as np
import scipy

from emofactor.audio.clean import peak_of
from emofactor.speech.echo import echo_frames
from emofactor.util.arrays import Array

SWING_DB = 18.0  # of the balance between two channels, from one speaker's speech to the other's
RELATED_CORRELATION = 0.7
UNRELATED_BONUS_DB = 8.0  # speakers who talk at once swing the balance less

# In frames:
SMOOTHING = 5
ECHO_SPAN = 41
MIN_LEAD = 25


class Envelopes:
    """The amplitude of each channel in frames of 10 ms."""

    def __init__(self, samples: Array, rate: int) -> None:
        hop = min(rate // 100, len(samples))
        whole = len(samples) // hop * hop
        peak = peak_of(samples)
        frames = np.array([(channel[:whole] / peak).reshape(-1, hop).std(axis=1) for channel in samples.T], np.float64)
        self.frame_rate = rate / hop
        self.amplitudes = scipy.ndimage.uniform_filter1d(frames, SMOOTHING).clip(1e-7)  # (channel, frame)

    def frames_at(self, seconds: Array) -> Array:
        return np.minimum((seconds * self.frame_rate).astype(int), self.amplitudes.shape[1] - 1)

    def lead(self, one: int, other: int, times: Array) -> float:
        """By how many dB one channel is the louder, in its best quarter second of those at `times`."""
        own = self.amplitudes[one]
        theirs = self.amplitudes[other]
        covariance = np.cov(own, theirs)
        related = covariance[0, 1] > RELATED_CORRELATION * np.sqrt(covariance[0, 0] * covariance[1, 1])
        if related:  # a far microphone still rings when a near one has fallen silent
            theirs = scipy.ndimage.maximum_filter1d(theirs, ECHO_SPAN)
        lead = np.sort(20 * np.log10(own / theirs)[self.frames_at(times)])[-MIN_LEAD]
        return lead if related or lead <= 0 else lead + UNRELATED_BONUS_DB

    def leaks(self, channel: int) -> Array:
        """Flags for the frames in which the channel holds only a copy of another."""
        own = self.amplitudes[channel]
        others = np.delete(self.amplitudes, channel, axis=0)
        return np.any([echo_frames(own, other) for other in others], axis=0)


class Balance:
    """How far each channel has led each other one while it spoke. One speaker keeps the balance where it is."""

    def __init__(self, channels: int) -> None:
        self.leads = np.full((channels, channels), -np.inf)  # in dB

    def update(self, envelopes: Envelopes, speaking: dict[int, Array]) -> None:
        """`speaking` has the times of each channel's speech."""
        for one, other in permutations(range(len(self.leads)), 2):
            if len(speaking.get(one, ())) >= MIN_LEAD:
                lead = envelopes.lead(one, other, speaking[one])
                self.leads[one, other] = max(self.leads[one, other], lead)

    def assume_different_speakers(self) -> None:
        self.leads[:] = np.inf

    @property
    def different_speakers(self) -> bool:
        """Whether two channels have each had the lead, by a wide swing."""
        both_led = (self.leads > 0) & (self.leads.T > 0)
        return bool((both_led & (self.leads + self.leads.T > SWING_DB)).any())
