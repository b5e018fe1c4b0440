"""The conditioning that makes a result independent of rate, channels, level, DC offset and padding."""

import numpy as np
import soxr

from emofactor.arrays import Array
from emofactor.audio import MIN_SECONDS, RATE, AudioError

HOP = RATE // 100
DIGITAL_SILENCE_SECONDS = 0.02
TRIM_BELOW_PEAK_DB = 40.0
TRIM_ABOVE_FLOOR_DB = 4.0
TRIM_MARGIN_HOPS = 25  # onsets and decays carry emotion too
TARGET_RMS = 0.05


def clean(samples: Array, rate: int, channel: int | None = None) -> Array:
    """(sample, channel) at any rate -> mono at 16 kHz, trimmed at the ends, at a fixed level."""
    return trim_and_level(resample(signal_of(samples, rate, channel), rate))


def signal_of(samples: Array, rate: int, channel: int | None = None) -> Array:
    """One channel or the mix, without digital silence and DC. Refuses what is too short to use."""
    check_channel(channel, samples.shape[1])
    if len(samples) < MIN_SECONDS * rate:
        raise AudioError(f"it is too short ({len(samples) / rate:.3f} s; the least is {MIN_SECONDS} s)")
    signal = drop_digital_silence(mix(samples) if channel is None else samples[:, channel], rate)
    if not len(signal):
        raise AudioError("it holds only digital silence")
    if len(signal) < MIN_SECONDS * rate:
        raise AudioError(f"it is too short ({len(signal) / rate:.3f} s of sound; the least is {MIN_SECONDS} s)")
    signal = signal / max(signal.max(), -signal.min())  # float files come at any scale
    signal -= np.float32(signal.mean(dtype=np.float64))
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
    """Remove zeros at the ends, and every long run of one value."""
    if not signal[0] or not signal[-1]:
        sounding = (signal != 0).tobytes()
        signal = signal[max(0, sounding.find(1)) : sounding.rfind(1) + 1]
    probes = signal[:: int(DIGITAL_SILENCE_SECONDS * rate) // 4]
    if not ((probes[3:] == probes[2:-1]) & (probes[3:] == probes[1:-2]) & (probes[3:] == probes[:-3])).any():
        return signal  # a long run would hold four probes
    starts, ends = runs(signal[1:] == signal[:-1])
    long = ends - starts >= DIGITAL_SILENCE_SECONDS * rate
    if not long.any():
        return signal
    kept = zip([0, *(ends[long] + 1)], [*starts[long], len(signal)], strict=True)
    return np.concatenate([signal[start:end] for start, end in kept])


def runs(flags: Array) -> tuple[Array, Array]:
    """Where each run of true flags starts, and where it has ended."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def resample(signal: Array, rate: int, to: int = RATE) -> Array:
    return signal if rate == to else soxr.resample(signal, rate, to)


def trim_and_level(signal: Array) -> Array:
    """Cut the quiet lead-in and tail, then set the level."""
    hops = signal[: len(signal) // HOP * HOP].reshape(-1, HOP)
    power = np.convolve(np.einsum("ts,ts->t", hops, hops), np.ones(3), "same")
    peak, floor = power.max(), np.partition(power, len(power) // 20)[len(power) // 20]
    threshold = max(peak * 10 ** (-TRIM_BELOW_PEAK_DB / 10), min(floor * 10 ** (TRIM_ABOVE_FLOOR_DB / 10), peak / 100))
    loud = np.flatnonzero(power >= threshold)
    trimmed = signal[max(0, loud[0] - TRIM_MARGIN_HOPS) * HOP : (loud[-1] + 1 + TRIM_MARGIN_HOPS) * HOP]
    if len(trimmed) >= MIN_SECONDS * RATE:
        signal = trimmed
    rms = np.sqrt(np.einsum("s,s->", signal, signal) / len(signal))
    return signal * np.float32(TARGET_RMS / max(rms, 1e-12))
