"""The one rule for what is scored: a recording of any length becomes pieces of conditioned speech.

Pauses are cut out first, and the rest is cut into pieces afterwards, so the pieces do not depend on the pauses.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from emofactor.audio import MIN_SECONDS, RATE
from emofactor.audio.clean import (
    check_channel,
    joined,
    levelled,
    levelled_by,
    mix,
    resample,
    sounding_ranges,
)
from emofactor.speech.channels import Balance, Envelopes
from emofactor.speech.pauses import FRAME_RATE, HOP, frame_levels, sound_frames
from emofactor.util.arrays import Array
from emofactor.util.kernels import compiled

CHUNK_SECONDS = 90  # at most this much is analysed at a time
# In frames:
MAX_PIECE, MIN_PIECE = 1000, 300  # the least is that of a piece cut from a longer one
MIN_FRAMES = round(MIN_SECONDS * FRAME_RATE)


class Speech(NamedTuple):
    frames: Array  # (frame, sample) at 16 kHz; zeros fill the recording's last frame
    times: Array  # where each frame starts in the recording, in seconds
    channel: int = 0  # of a mix, the loudest
    marks: Array | None = None  # what the screen said of each frame; parts and pieces have none

    def part(self, frames: slice | Array) -> "Speech":
        return Speech(self.frames[frames], self.times[frames], self.channel)

    @property
    def span(self) -> tuple[float, float]:
        return round(float(self.times[0]), 3), round(float(self.times[-1]) + 1 / FRAME_RATE, 3)

    @property
    def signal(self) -> Array:
        """What a front end takes."""
        padding = 0 if self.frames[-1, -1] else (self.frames[-1, ::-1] != 0).argmax()
        return levelled(self.frames.ravel()[: self.frames.size - padding])


Screen = Callable[[Array, Array], Array]  # a signal and flags for its frames of sound -> above 0 for those of speech


def speech_in(
    blocks: Iterable[Array], rate: int, channel: int | None, screen: Screen | None = None
) -> Iterator[Speech]:
    """The speech in (sample, channel) blocks, a chunk at a time. Raises SeveralVoicesError rather than mix people."""
    balance = None
    for offset, samples in _chunks(blocks, rate):
        check_channel(channel, samples.shape[1])
        if samples.shape[1] == 1:
            found = _speech_of(samples[:, 0], rate, screen)
        elif channel is not None:
            found = _speech_of(samples[:, channel], rate, screen, channel, Envelopes(samples, rate))
        else:
            balance = balance or Balance(samples.shape[1])
            found = _speech_of_mix(samples, rate, screen, balance)
        if len(found.times):
            yield found._replace(times=found.times + offset) if offset else found


def pieces(speech: Iterable[Speech], longest: int = MAX_PIECE, shortest: int = MIN_PIECE) -> Iterator[Speech]:
    """All of the speech, joined, and cut at quiet points to a bounded length."""
    rest = None
    for found in speech:
        if rest:
            found = Speech(np.concatenate([rest.frames, found.frames]), np.r_[rest.times, found.times], found.channel)
        while len(found.times) > longest:
            levels = frame_levels(levelled(found.frames[: longest + shortest].ravel()))
            cut = shortest + int(np.convolve(levels, np.ones(15), "same")[shortest:-shortest].argmin())
            yield found.part(slice(cut))
            found = found.part(slice(cut, None))
        rest = found
    if rest and len(rest.times) >= MIN_FRAMES:
        yield rest


def _chunks(blocks: Iterable[Array], rate: int) -> Iterator[tuple[float, Array]]:
    """(start in seconds, samples). A chunk ends in the quietest half second of its middle third."""
    size, step = CHUNK_SECONDS * rate, rate // 2
    held: list[Array] = []
    count = done = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > size:
            samples = np.concatenate(held) if held[1:] else held[0]
            middle = samples[size // 3 :][: size // 3 // step * step].reshape(-1, step, samples.shape[1])
            cut = size // 3 + int(middle.var(axis=1, dtype=np.float64).sum(axis=1).argmin()) * step + step // 2
            yield done / rate, samples[:cut]
            held, count, done = [samples[cut:]], count - cut, done + cut
    if count:
        yield done / rate, np.concatenate(held) if held[1:] else held[0]


def _speech_of_mix(samples: Array, rate: int, screen: Screen | None, balance: Balance) -> Speech:
    """Only the channels that hold speech of their own are mixed."""
    copies = [side > 0 and np.array_equal(samples[:, side], samples[:, 0]) for side in range(samples.shape[1])]
    envelopes = Envelopes(samples, rate)
    sides = [
        _speech_of(samples[:, side], rate, screen, side, envelopes) for side, copy in enumerate(copies) if not copy
    ]
    speaking = {side.channel: side.times for side in sides if len(side.times)}
    balance.update(envelopes, speaking)
    if len(speaking) < 2:
        return max(sides, key=lambda side: len(side.times))
    loudest = max(speaking, key=lambda side: envelopes.amplitudes[side].sum())
    return _speech_of(mix(samples[:, list(speaking)]), rate, screen, loudest)


def _speech_of(
    signal: Array, rate: int, screen: Screen | None, channel: int = 0, envelopes: Envelopes | None = None
) -> Speech:
    """With the `envelopes` of all channels, crosstalk from the others is left out."""
    ranges = sounding_ranges(signal, rate)
    signal = joined(signal, ranges)
    if len(signal) < MIN_SECONDS * rate:
        return Speech(np.zeros((0, HOP), np.float32), np.zeros(0), channel)
    signal, gain = levelled_by(signal, HOP if rate == RATE else 1)
    if rate != RATE:
        signal = np.pad(signal := resample(signal, rate), (0, -len(signal) % HOP))
    times = _frame_times(ranges, len(signal) // HOP, rate)
    kept = sound_frames(
        frame_levels(signal), envelopes.leaks(channel)[envelopes.frames_at(times)] if envelopes else None
    )
    marks = screen(signal, kept) if screen else kept
    rows = marks.nonzero()[0]
    return Speech(_gather(signal.reshape(-1, HOP), rows, 1 / gain), times[rows], channel, marks[rows])


@compiled
def _frame_times(ranges: Array, count: int, rate: int) -> Array:
    """Where the frames of the joined ranges lie in the recording."""
    times, current, dropped = np.empty(count), 0, ranges[0, 0]
    for t in range(count):
        position = t * rate / FRAME_RATE
        while current + 1 < len(ranges) and position + dropped >= ranges[current, 1]:
            dropped += ranges[current + 1, 0] - ranges[current, 1]
            current += 1
        times[t] = (position + dropped) / rate
    return times


@compiled
def _gather(frames: Array, rows: Array, scale: float) -> Array:
    """frames[rows] * scale"""
    out = np.empty((len(rows), frames.shape[1]), np.float32)
    for place, row in enumerate(rows):
        for n in range(frames.shape[1]):
            out[place, n] = frames[row, n] * np.float32(scale)
    return out
