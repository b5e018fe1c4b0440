"""The speech that a model scores in one recording: a path, a binary file object or an array."""

import numbers
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple, TypeVar

from emofactor.audio import MAX_RECORDING_HOURS, AudioError
from emofactor.audio.decode import Stream, array_stream, check_span, open_stream
from emofactor.audio.source import name_of
from emofactor.data.utterance import Utterance
from emofactor.speech.channels import SeveralVoicesError
from emofactor.speech.detector import speech_frames
from emofactor.speech.finding import MIN_FRAMES, Screen, Speech, pieces, speech_in
from emofactor.speech.pauses import FRAME_RATE
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

Recording = str | os.PathLike[str] | Utterance | BinaryIO | Array
Result = TypeVar("Result")
SURE_SECONDS = 1.1  # in less sound than this, margins included, the detector can miss a word


class NoSpeechError(UserError):
    """The recording, or the chosen channel, holds nothing to score."""


class ChannelsError(UserError):
    """The channels carry different people, and none was chosen."""


class Audio(NamedTuple):
    """An open recording."""

    stream: Stream
    utterance: Utterance

    def on(self, channel: int) -> "Audio":
        return Audio(self.stream, self.utterance._replace(channel=channel))

    def each_channel(self, use: Callable[["Audio"], Result]) -> dict[int, Result]:
        """By channel, from 1. Those without speech are left out."""
        found = {}
        for channel in range(self.stream.channels):
            with suppress(NoSpeechError):
                found[channel + 1] = use(self.on(channel))
        return found

    def signals(self) -> Iterator[Array]:
        return (piece.signal for piece in pieces(self.speech()))

    def speech(self, detector: Screen = speech_frames) -> Iterator[Speech]:
        """Enough speech to score, a chunk at a time, or an error that names the recording."""
        u, sound_frames, frames = self.utterance, [], 0

        def screen(signal: Array, sound: Array) -> Array:
            sound_frames.append(sound.sum() or len(sound))  # a short vowel can be as steady as noise
            return detector(signal, sound)

        with _naming(u):
            for speech in speech_in(self._blocks(), self.stream.rate, u.channel, screen):
                frames += len(speech.times)
                yield speech._replace(times=speech.times + u.start)
        if frames < MIN_FRAMES:
            raise NoSpeechError(f"{u.where}: {self._lack(max(sound_frames, default=0) / FRAME_RATE)}")

    def _lack(self, sound_seconds: float) -> str:
        u = self.utterance
        if (seconds := sound_seconds or (u.end or self.stream.seconds) - u.start) < SURE_SECONDS:
            return f"it is too short ({seconds:.2f} s of sound); give a few words or more"
        if u.channel is not None and self.stream.channels > 1:
            return f"no speech was found on channel {u.channel + 1}, only silence, crosstalk or other sounds"
        return "no speech was found in it, only silence, noise, music or other sounds"

    def _blocks(self) -> Iterator[Array]:
        start, end, rate = self.utterance.start, self.utterance.end, self.stream.rate
        first, count = round(start * rate), 0
        wanted = None if end is None else round(end * rate) - first
        for block in self.stream.blocks(first):
            yield block[: None if wanted is None else wanted - count]
            count += len(block)
            if wanted is not None and count >= wanted:
                return
        if not count:
            raise AudioError("it holds no samples")
        check_span(start, end, start + count / rate)


@contextmanager
def opened(recording: Recording, sample_rate: int | None = None, channel: int | None = None) -> Iterator[Audio]:
    u, is_file = as_utterance(recording, channel), _is_path(recording) or hasattr(recording, "read")
    if is_file and sample_rate is not None:
        raise UserError(f"{u.where}: sample_rate is for arrays; a file states its own rate")
    if not is_file and sample_rate is None:
        raise UserError(
            "a recording is a path, a file opened in binary mode, or an array with its sample_rate=;"
            f" this is of type {type(recording).__name__}, without a sample_rate"
        )
    source: Any = u.path if _is_path(recording) else recording
    with ExitStack() as stack, _naming(u):
        if is_file:
            stream = stack.enter_context(open_stream(source, u.command_folder))
        else:
            stream = array_stream(source, sample_rate)
        if stream.seconds > MAX_RECORDING_HOURS * 3600:
            raise AudioError(f"it is longer than the limit of {MAX_RECORDING_HOURS} hours")
        check_span(u.start, u.end, stream.seconds)
        yield Audio(stream, u)


def as_utterance(recording: Any, channel: int | None = None) -> Utterance:
    """`channel` counts from 1. An array, or a file object, gets a name for messages in place of a path."""
    if isinstance(recording, str | os.PathLike):
        recording = Utterance("", os.fsdecode(recording), "")
    elif not isinstance(recording, Utterance):
        recording = Utterance("", (name_of(recording) or "the file") if hasattr(recording, "read") else "the array", "")
    if channel is None:
        return recording
    if not isinstance(channel, numbers.Integral) or channel < 1:
        raise UserError(f"a channel is a whole number from 1 (the left), not {channel!r}")
    return recording._replace(channel=int(channel) - 1)


def _is_path(recording: Recording) -> bool:
    return isinstance(recording, str | os.PathLike | Utterance)


@contextmanager
def _naming(u: Utterance) -> Iterator[None]:
    try:
        yield
    except SeveralVoicesError as error:
        raise ChannelsError(f"{u.where}: {error}; choose one with --channel (1 is the left)") from error
    except AudioError as error:
        raise UserError(f"{u.where}: {error}") from error
