"""The speech in a recording, a chunk at a time: pauses are cut out, and channels are mixed or kept apart."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emofactor.audio import MIN_SECONDS, RATE
from emofactor.audio.clean import check_channel, joined, levelled, levelled_by, mix, resample, sounding_ranges
from emofactor.speech.channels import Balance, Envelopes
from emofactor.speech.pauses import FRAME_RATE, HOP, frame_levels, sound_frames
from emofactor.speech.tones import beep_frames
from emofactor.util.arrays import Array
from emofactor.util.kernels import compiled

CHUNK_SECONDS = 90  # at most this much is analysed at a time

# Takes a signal, and flags for its frames of sound. Gives each frame a mark, which is above 0 for speech.
SpeechDetector = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Speech:
    frames: Array  # (frame, sample) at 16 kHz; zeros fill the recording's last frame
    times: Array  # where each frame starts in the recording, in seconds
    marks: Array  # what the detector said of each frame
    channel: int = 0  # of a mix, the loudest
    side: int = 0  # one value for all speech of a recording, unless its channels carry different speakers
    is_segment: bool = False  # it is a row of a timeline, and not a window of all of the side's speech

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Speech":
        return Speech(self.frames[rows], self.times[rows], self.marks[rows], self.channel, self.side)

    def after(self, earlier: "Speech") -> "Speech":
        return replace(
            self,
            frames=np.concatenate([earlier.frames, self.frames]),
            times=np.concatenate([earlier.times, self.times]),
            marks=np.concatenate([earlier.marks, self.marks]),
        )

    def between(self, start: float, end: float = np.inf) -> "Speech":
        """The frames whose middle lies between these times."""
        first, last = np.searchsorted(self.times + 0.5 / FRAME_RATE, [start, end])
        return self[first:last]

    @property
    def start(self) -> float:
        return round(float(self.times[0]), 3)

    @property
    def end(self) -> float:
        return round(float(self.times[-1]) + 1 / FRAME_RATE, 3)

    @property
    def signal(self) -> Array:
        """What a front end takes."""
        last = self.frames[-1]
        padding = 0 if last[-1] else (last[::-1] != 0).argmax()
        return levelled(self.frames.ravel()[: self.frames.size - padding])


class Chunk(NamedTuple):
    start: float  # in seconds
    samples: Array  # (sample, channel)
    rate: int


class SpeechFinder:
    """The speech in the chunks of one recording.

    Without a chosen channel, the channels are mixed until they prove to carry different speakers. From then on each is
    a side of its own. What was said before was one speaker's, and belongs to the side on which it began.
    """

    def __init__(self, channel: int | None, detector: SpeechDetector | None) -> None:
        self._channel = channel
        self._detector = detector
        self._balance: Balance | None = None
        self._first_side: int | None = None

    def keep_apart(self, channels: int) -> None:
        """For channels that are known to carry different speakers."""
        self._balance = Balance(channels)
        self._balance.assume_different_speakers()

    @property
    def is_apart(self) -> bool:
        return bool(self._balance and self._balance.different_speakers)

    def speech_in(self, chunk: Chunk) -> Iterator[Speech]:
        """One for each side that speaks."""
        for speech in filter(len, self._by_channel(chunk)):
            if self._first_side is None:
                self._first_side = speech.channel
            side = speech.channel if self.is_apart else self._first_side
            yield speech if side == speech.side else replace(speech, side=side)

    def _by_channel(self, chunk: Chunk) -> list[Speech]:
        channel = self._channel
        channels = chunk.samples.shape[1]
        check_channel(channel, channels)
        if channels == 1:
            return [_speech_of(chunk.samples[:, 0], chunk, self._detector)]
        if channel is not None:
            envelopes = Envelopes(chunk.samples, chunk.rate)
            return [_speech_of(chunk.samples[:, channel], chunk, self._detector, channel, envelopes)]
        self._balance = self._balance or Balance(channels)
        return _speech_of_channels(chunk, self._detector, self._balance)


def find_speech(
    blocks: Iterable[Array], rate: int, channel: int | None, detector: SpeechDetector | None = None, start: float = 0.0
) -> Iterator[Speech]:
    """The speech in (sample, channel) blocks, the first of which lies at `start` seconds."""
    finder = SpeechFinder(channel, detector)
    for chunk in _chunks(blocks, rate, start):
        yield from finder.speech_in(chunk)


def _chunks(blocks: Iterable[Array], rate: int, start: float) -> Iterator[Chunk]:
    size = CHUNK_SECONDS * rate
    held: list[Array] = []
    count = 0
    done = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > size:
            samples = np.concatenate(held) if held[1:] else held[0]
            cut = _quiet_point(samples, size, rate)
            yield Chunk(start + done / rate, samples[:cut], rate)
            held = [samples[cut:]]
            count -= cut
            done += cut
    if count:
        yield Chunk(start + done / rate, np.concatenate(held) if held[1:] else held[0], rate)


def _quiet_point(samples: Array, size: int, rate: int) -> int:
    """A chunk ends in the quietest half second of its middle third."""
    third = size // 3
    step = rate // 2
    middle = samples[third:][: third // step * step].reshape(-1, step, samples.shape[1])
    quietest = int(middle.var(axis=1, dtype=np.float64).sum(axis=1).argmin())
    return third + quietest * step + step // 2


def _speech_of_channels(chunk: Chunk, detector: SpeechDetector | None, balance: Balance) -> list[Speech]:
    """That of each channel, if they carry different speakers. Else the mix of those that hold speech of their own."""
    samples = chunk.samples
    envelopes = Envelopes(samples, chunk.rate)
    distinct = [own for own in range(samples.shape[1]) if not own or not np.array_equal(samples[:, own], samples[:, 0])]
    found = [_speech_of(samples[:, own], chunk, detector, own, envelopes) for own in distinct]
    speaking = {speech.channel: speech.times - chunk.start for speech in found if len(speech)}
    balance.update(envelopes, speaking)
    if balance.different_speakers or len(speaking) < 2:
        return found
    loudest = max(speaking, key=lambda own: envelopes.amplitudes[own].sum())
    return [_speech_of(mix(samples[:, list(speaking)]), chunk, detector, loudest)]


def _speech_of(
    signal: Array, chunk: Chunk, detector: SpeechDetector | None, channel: int = 0, envelopes: Envelopes | None = None
) -> Speech:
    """With the `envelopes` of all channels, crosstalk from the others is left out."""
    rate = chunk.rate
    ranges = sounding_ranges(signal, rate)
    signal = joined(signal, ranges)
    if len(signal) < MIN_SECONDS * rate:
        return _no_speech(channel)
    signal, gain = levelled_by(signal, HOP if rate == RATE else 1)
    if rate != RATE:
        signal = resample(signal, rate)
        signal = np.pad(signal, (0, -len(signal) % HOP))
    times = _frame_times(ranges, len(signal) // HOP, rate)
    if detector and (beeps := beep_frames(signal)).any():
        signal = signal.reshape(-1, HOP)[~beeps].ravel()
        times = times[~beeps]
        if not len(times):
            return _no_speech(channel)
    crosstalk = envelopes.leaks(channel)[envelopes.frames_at(times)] if envelopes else None
    sound = sound_frames(frame_levels(signal), crosstalk)
    marks = detector(signal, sound) if detector else sound
    (rows,) = marks.nonzero()
    return Speech(_gather(signal.reshape(-1, HOP), rows, 1 / gain), chunk.start + times[rows], marks[rows], channel)


def _no_speech(channel: int) -> Speech:
    return Speech(np.zeros((0, HOP), np.float32), np.zeros(0), np.zeros(0), channel)


@compiled
def _frame_times(ranges: Array, count: int, rate: int) -> Array:
    """Where the frames of the joined ranges lie in the chunk."""
    times = np.empty(count)
    current = 0
    dropped = ranges[0, 0]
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
