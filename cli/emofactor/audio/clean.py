"""The conditioning that makes a result independent of rate, phase, level, DC offset and digital silence."""

import math

import numpy as np
import soxr

from emofactor.audio import MIN_SECONDS, RATE, AudioError
from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

DIGITAL_SILENCE_SECONDS = 0.02
TARGET_RMS = 0.05


def signal_of(samples: Array, rate: int, channel: int | None = None) -> Array:
    """One channel or the mix, without digital silence. Refuses what is too short to use."""
    check_channel(channel, samples.shape[1])
    if len(samples) < MIN_SECONDS * rate:
        raise AudioError(f"it is too short ({len(samples) / rate:.3f} s; the least is {MIN_SECONDS} s)")
    signal = drop_digital_silence(mix(samples) if channel is None else samples[:, channel], rate)
    if not len(signal):
        raise AudioError("it holds only digital silence")
    if len(signal) < MIN_SECONDS * rate:
        raise AudioError(f"it is too short ({len(signal) / rate:.3f} s of sound; the least is {MIN_SECONDS} s)")
    return signal


def check_channel(channel: int | None, channels: int) -> None:
    if channel is not None and channel >= channels:
        raise AudioError(f"it has {channels} channel(s), so there is no channel {channel + 1}")


def mix(samples: Array) -> Array:
    """The mean of the channels, after inverting those in opposite phase to the loudest."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    covariance = np.cov(samples, rowvar=False)
    signs = np.where(covariance[covariance.diagonal().argmax()] < 0, -1, 1)
    return samples @ (signs / len(signs)).astype(np.float32)


def drop_digital_silence(signal: Array, rate: int) -> Array:
    return joined(signal, sounding_ranges(signal, rate))


def sounding_ranges(signal: Array, rate: int) -> Array:
    """(range, 2): what lies between the zeros at the ends, and between long runs of one value."""
    return _sounding_ranges(np.ascontiguousarray(signal, np.float32), math.ceil(DIGITAL_SILENCE_SECONDS * rate))


@kernel
def _sounding_ranges(signal: Array, long: int) -> Array:
    first, last = 0, len(signal)
    while last and not signal[last - 1]:
        last -= 1
    while first < last and not signal[first]:
        first += 1
    edges, count, probe = np.empty(2 + 2 * (last // long), np.int64), 1, first
    while probe < last:  # every long run holds a probe
        start = end = probe
        while start > first and signal[start - 1] == signal[probe]:
            start -= 1
        while end + 1 < last and signal[end + 1] == signal[probe]:
            end += 1
        if end - start >= long:
            edges[count], edges[count + 1] = start, end + 1
            count += 2
        probe = end + long
    edges[0], edges[count] = first, last
    return edges[: count + 1].reshape(-1, 2)


def joined(signal: Array, ranges: Array) -> Array:
    parts = [signal[start:end] for start, end in ranges.tolist()]
    return parts[0] if len(parts) == 1 else np.concatenate([signal[:0], *parts])


def runs(flags: Array) -> tuple[Array, Array]:
    """Where each run of true flags starts, and where it has ended."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def resample(signal: Array, rate: int, to: int = RATE) -> Array:
    return signal if rate == to else soxr.resample(signal, rate, to)


def peak_of(signal: Array) -> float:
    return float(max(signal.max(), -signal.min(), 1e-30))


def levelled(signal: Array) -> Array:
    """At one loudness, since float files come at any scale, and without DC."""
    return levelled_by(signal)[0]


def levelled_by(signal: Array, multiple: int = 1) -> tuple[Array, float]:
    """And the gain that did it. Zeros fill it to a multiple of so many samples."""
    return _level(np.ascontiguousarray(signal, np.float32), multiple)


@kernel
def _level(signal: Array, multiple: int) -> tuple[Array, float]:
    total = squares = 0.0
    for n in range(len(signal)):
        sample = np.float64(signal[n])
        total += sample
        squares += sample * sample
    mean = total / len(signal)
    offset = np.float32(mean)
    gain = np.float32(TARGET_RMS / np.sqrt(max(squares / len(signal) - mean * mean, 1e-14 * mean * mean, 1e-70)))
    out = np.empty(len(signal) + -len(signal) % multiple, np.float32)
    for n in range(len(signal)):
        out[n] = (signal[n] - offset) * gain
    out[len(signal) :] = 0
    return out, float(gain)
