"""Opening what a user gives a model (a path, a binary file object or an array), and insisting on speech in it."""

import numbers
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from emofactor.audio import AudioError
from emofactor.audio.decode import array_stream, open_stream
from emofactor.audio.source import name_of
from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.speech.cutting import segments, windows
from emofactor.speech.detector import speech_frames
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE
from emofactor.speech.speakers import speaker_marks
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

Recording = str | os.PathLike[str] | Utterance | BinaryIO | Array
SURE_SECONDS = 1.1  # in less sound than this, margins included, the detector can miss a word


class NoSpeechError(UserError):
    """The recording, or the chosen channel, holds nothing to score."""


class ChannelsError(UserError):
    """The channels carry different speakers, and none was chosen."""


@contextmanager
def opened(recording: Recording, sample_rate: int | None = None, channel: int | None = None) -> Iterator[Audio]:
    """Whatever goes wrong with the audio meanwhile becomes an error that names the recording."""
    utterance = as_utterance(recording, channel)
    is_path = isinstance(recording, str | os.PathLike | Utterance)
    is_file = is_path or hasattr(recording, "read")
    if is_file and sample_rate is not None:
        raise UserError(f"{utterance.where}: sample_rate is for arrays; a file states its own rate")
    if not is_file and sample_rate is None:
        raise UserError(
            "a recording is a path, a file opened in binary mode, or an array with its sample_rate=;"
            f" this is of type {type(recording).__name__}, without a sample_rate"
        )
    source: Any = utterance.path if is_path else recording
    try:
        with ExitStack() as stack:
            if is_file:
                stream = stack.enter_context(open_stream(source, utterance.command_folder))
            else:
                stream = array_stream(source, sample_rate)
            yield Audio(stream, utterance)
    except AudioError as error:
        raise UserError(f"{utterance.where}: {error}") from error


def as_utterance(recording: Any, channel: int | None = None) -> Utterance:
    """`channel` counts from 1. An array, or a file object, gets a name for messages in place of a path."""
    if isinstance(recording, str | os.PathLike):
        recording = Utterance("", os.fsdecode(recording), "")
    elif hasattr(recording, "read"):
        recording = Utterance("", name_of(recording) or "the file", "")
    elif not isinstance(recording, Utterance):
        recording = Utterance("", "the array", "")
    if channel is None:
        return recording
    if not isinstance(channel, numbers.Integral) or channel < 1:
        raise UserError(f"a channel is a whole number from 1 (the left), not {channel!r}")
    return recording._replace(channel=int(channel) - 1)


def detected_speech(
    audio: Audio,
    by_speaker: bool = False,
    one_side: bool = False,
    watch: Callable[[Array], object] = lambda block: None,
) -> Iterator[Speech]:
    """Its windows or, `by_speaker`, its segments. Raises NoSpeechError if there are none.

    With `one_side`, different speakers on different channels raise ChannelsError.
    """
    most_sound = 0
    any_speech = False

    def detector(signal: Array, sound: Array) -> Array:
        nonlocal most_sound, any_speech
        marks = speaker_marks(signal, sound) if by_speaker else speech_frames(signal, sound)
        most_sound = max(most_sound, sound.sum() or len(sound))  # a short vowel can be as steady as noise
        any_speech |= bool(marks.any())
        return marks

    where = audio.utterance.where
    sides = set()
    for speech in audio.speech(detector, segments if by_speaker else windows, watch):
        sides.add(speech.side)
        if one_side and len(sides) > 1:
            raise ChannelsError(
                f"{where}: its channels carry different people; choose one with --channel (1 is the left)"
            )
        yield speech
    if not sides and by_speaker and any_speech:
        raise NoSpeechError(f"{where}: each segment of speech in it is too short, or overlaps another")
    if not sides:
        raise NoSpeechError(f"{where}: {_why_no_speech(audio, most_sound / FRAME_RATE or audio.seconds)}")


def _why_no_speech(audio: Audio, sound_seconds: float) -> str:
    channel = audio.utterance.channel
    if sound_seconds < SURE_SECONDS:
        return f"it is too short ({sound_seconds:.2f} s of sound); give a few words or more"
    if channel is not None and audio.stream.channels > 1:
        return f"no speech was found on channel {channel + 1}, only silence, crosstalk or other sounds"
    return "no speech was found in it, only silence, noise, music or other sounds"
