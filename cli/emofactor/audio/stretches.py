"""The stretches of speech in a recording of any length, in bounded memory."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soxr

from emofactor.arrays import Array
from emofactor.audio import MAX_RECORDING_HOURS, RATE, AudioError
from emofactor.audio.clean import check_channel, clean, mix
from emofactor.audio.decode import Stream
from emofactor.audio.speech import FLOOR_SPAN, is_leak, speech_ranges
from emofactor.features.spectra import FFT_SIZE, HOP

WINDOW_SAMPLES = 60 * RATE
EDGE_SAMPLES = 2 * FLOOR_SPAN * HOP  # the noise floor is unsure this near a window's end


class Stretch(NamedTuple):
    start: float
    end: float
    channel: int
    signal: Array  # conditioned


def speech_in(stream: Stream, start: float, end: float | None, channel: int | None, apart: bool) -> Iterator[Stretch]:
    """On the given channel; else on each channel `apart`, or on their mix."""
    check_channel(channel, stream.channels)
    sides = [channel] if channel is not None else list(range(stream.channels)) if apart else [None]
    finders = [_Finder(start, side, drop_leaks=len(sides) > 1) for side in sides]
    for block, last in _windows(stream, start, end):
        for finder in finders:
            yield from finder.feed(block, last)


def _windows(stream: Stream, start: float, end: float | None) -> Iterator[tuple[Array, bool]]:
    """A minute of (sample, channel) at 16 kHz at a time, and whether it is the last."""
    resampler = soxr.ResampleStream(stream.rate, RATE, stream.channels)
    left = MAX_RECORDING_HOURS * 3600 * stream.rate + 1 if end is None else round((end - start) * stream.rate)
    held, count = [], 0
    for block in stream.blocks(round(start * stream.rate)):
        held.append(resampler.resample_chunk(np.ascontiguousarray(block[:left])))
        count, left = count + len(held[-1]), left - len(block)
        if left <= 0:
            if end is None:
                raise AudioError(f"it is longer than the limit of {MAX_RECORDING_HOURS} hours")
            break
        if count >= WINDOW_SAMPLES:
            yield np.concatenate(held), False
            held, count = [], 0
    yield np.concatenate([*held, resampler.resample_chunk(np.zeros((0, stream.channels), np.float32), last=True)]), True


class _Finder:
    """Carries what is unfinished on one side over to the next window."""

    def __init__(self, start: float, channel: int | None, drop_leaks: bool) -> None:
        self.channel, self.offset, self.drop_leaks = channel, round(start * RATE), drop_leaks
        self.rest: list[Array] = []

    def feed(self, block: Array, last: bool) -> Iterator[Stretch]:
        samples = np.concatenate([*self.rest, block])
        if len(samples) < 4 * FFT_SIZE:
            return
        signal = mix(samples) if self.channel is None else samples[:, self.channel]
        done = len(signal) if last else len(signal) - EDGE_SAMPLES
        for start, end in speech_ranges(signal / max(np.abs(signal).max(), 1e-30)):
            if end > done:
                done = min(done, start)
                break
            if self.drop_leaks and is_leak(samples[start:end], self.channel or 0, RATE):
                continue
            with suppress(AudioError):  # a click between digital silences is too short to be speech
                conditioned = clean(samples[start:end], RATE, self.channel)
                yield Stretch((self.offset + start) / RATE, (self.offset + end) / RATE, self.channel or 0, conditioned)
        self.rest, self.offset = [samples[done:]], self.offset + done
