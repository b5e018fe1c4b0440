"""One channel's sound in another: crosstalk, a line's echo, or a loudspeaker that a microphone hears.

All are one model. Whenever the source sounds, the other channel has a copy of it, after a delay and with a gain.
It is fitted on amplitudes in frames of 10 ms, since codecs and rooms do not keep the waveform.
"""

from typing import NamedTuple

import numpy as np
import scipy

from emofactor.util.arrays import Array

FOLLOWS = 0.7  # the correlation of a copy with its source
LOUD_DB = 15.0  # the source's frames within this of its peak are used
QUANTILE = 0.2  # of their ratios is the gain; the higher ones hold the channel's own speech
FAINT_DB = 10.0
MARGIN_DB = 10.0  # by which a copy may exceed its gain

# In frames:
MAX_DELAY = 100
AUDIBLE_DELAY = 4
SPAN = 51  # of a correlation
RINGING = 31  # how long a room holds a sound
EARLY = 3  # the delay is no more exact than this


class Path(NamedTuple):
    delay: int
    gain_db: float
    is_found: bool  # the channel follows the source; if not, the gain is only that of its noise


def echo_frames(own: Array, other: Array) -> Array:
    """Flags for the frames in which a channel holds only a copy of the other."""
    there = _path(other, own)
    back = _path(own, other)
    if not _is_echo(there, back):
        return np.zeros(len(own), bool)
    limit_db = there.gain_db + MARGIN_DB
    if _is_echo(back, there) and back.delay < AUDIBLE_DELAY:  # two microphones hear each other's speaker
        limit_db = min(limit_db, (there.gain_db - back.gain_db) / 2)
    source = _delayed(other, there.delay)
    ringing = scipy.ndimage.maximum_filter1d(source, RINGING, origin=RINGING // 2 - EARLY)
    fading = np.maximum(scipy.ndimage.maximum_filter1d(source, 2 * EARLY + 1), ringing / 4)
    return own < fading * 10 ** (limit_db / 20)


def _is_echo(path: Path, back: Path) -> bool:
    """Stereo of one speaker is no echo: neither copy is late or faint, and each channel holds all of the other."""
    is_one_way = path.gain_db + back.gain_db < -FAINT_DB
    return path.is_found and (is_one_way or path.gain_db < -FAINT_DB or path.delay >= AUDIBLE_DELAY)


def _path(source: Array, channel: Array) -> Path:
    longest = min(MAX_DELAY, len(source)) - 1
    by_lag = np.correlate(np.pad(_onsets(channel), (0, longest)), _onsets(source), "valid")
    delay = int(by_lag.argmax())
    source = _delayed(source, delay)
    loud = source >= np.quantile(source, 0.98) * 10 ** (-LOUD_DB / 20)
    gain_db = 20 * np.log10(np.quantile(channel[loud] / source[loud], QUANTILE))
    follows = np.median(_local_correlation(source, channel)[loud])
    return Path(delay, float(gain_db), bool(follows > FOLLOWS))


def _onsets(amplitudes: Array) -> Array:
    """Limited, so that a faint copy counts beside the channel's own loud speech."""
    return np.diff(np.log(amplitudes), prepend=np.log(amplitudes[0])).clip(-0.3, 0.3)


def _delayed(amplitudes: Array, frames: int) -> Array:
    return np.r_[np.full(frames, amplitudes.min()), amplitudes][: len(amplitudes)]


def _local_correlation(one: Array, other: Array) -> Array:
    def covariance(left: Array, right: Array) -> Array:
        return _local_mean(left * right) - _local_mean(left) * _local_mean(right)

    return covariance(one, other) / np.sqrt((covariance(one, one) * covariance(other, other)).clip(1e-40))


def _local_mean(values: Array) -> Array:
    return scipy.ndimage.uniform_filter1d(values, SPAN)
