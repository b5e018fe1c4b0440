"""Opening what a user gives a model: a path, a file's bytes, a binary file object or an array."""

import io
import numbers
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np

from emofactor.audio import AudioError
from emofactor.audio.decode import Stream, array_stream, open_stream
from emofactor.audio.source import name_of
from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.speech.finding import Speech
from emofactor.util.arrays import Array
from emofactor.util.errors import BadAudioError, UserError

Bytes = bytes | bytearray | memoryview
Recording = str | os.PathLike[str] | Utterance | Bytes | BinaryIO | Array


class _StoppableAudio(Audio):
    """Its speech ends once `stop` is set, so that Ctrl-C need not wait for a thread's long recording."""

    def __init__(self, stream: Stream, utterance: Utterance, stop: threading.Event) -> None:
        super().__init__(stream, utterance)
        self._stop = stop

    def speech(self, *arguments: Any, **options: Any) -> Iterator[Speech]:
        for speech in super().speech(*arguments, **options):
            if self._stop.is_set():
                raise CancelledError
            yield speech


@contextmanager
def opened(
    recording: Recording,
    sample_rate: int | None = None,
    channel: int | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Audio]:
    """Whatever goes wrong with the audio meanwhile becomes an error that names the recording."""
    utterance = as_utterance(recording, channel)
    if is_file(recording) and sample_rate is not None:
        remedy = "; raw samples become one by numpy.frombuffer" if isinstance(recording, Bytes) else ""
        raise UserError(f"{utterance.where}: sample_rate is for arrays; a file states its own rate{remedy}")
    if not is_file(recording) and sample_rate is None:
        raise UserError(
            "a recording is a path, a file's bytes, a file opened in binary mode, or an array with its sample_rate=;"
            f" this is of type {type(recording).__name__}, without a sample_rate"
        )
    source: Any = recording
    if isinstance(recording, str | os.PathLike | Utterance):
        source = utterance.path
    elif isinstance(recording, Bytes):
        source = io.BytesIO(recording)
    try:
        with ExitStack() as stack:
            if is_file(recording):
                stream = stack.enter_context(open_stream(source, utterance.command_folder))
            else:
                stream = array_stream(source, sample_rate)
            yield _StoppableAudio(stream, utterance, stop) if stop else Audio(stream, utterance)
    except AudioError as error:
        raise BadAudioError(f"{utterance.where}: {error}") from error


def is_file(recording: object) -> bool:
    """Anything else is taken for an array."""
    return isinstance(recording, str | os.PathLike | Utterance | Bytes) or hasattr(recording, "read")


def listed(recordings: Iterable[Recording], caller: str) -> list[Recording]:
    """A path, bytes and an array can be iterated too, but not as recordings."""
    is_samples = isinstance(recordings, np.ndarray) and recordings.dtype.kind not in "OU"
    if is_file(recordings) or is_samples or not isinstance(recordings, Iterable):
        raise UserError(f"{caller} takes a list of recordings")
    return list(recordings)


def as_utterance(recording: Any, channel: int | None = None) -> Utterance:
    """`channel` counts from 1. An array, or a file object, gets a name for messages in place of a path."""
    if isinstance(recording, str | os.PathLike):
        recording = Utterance("", os.fsdecode(recording), "")
    elif isinstance(recording, Bytes):
        recording = Utterance("", "the bytes", "")
    elif hasattr(recording, "read"):
        recording = Utterance("", name_of(recording) or "the file", "")
    elif not isinstance(recording, Utterance):
        recording = Utterance("", "the array", "")
    if channel is None:
        return recording
    require_channel(channel)
    return recording._replace(channel=int(channel) - 1)


def require_channel(channel: object) -> None:
    if channel is not None and (not isinstance(channel, numbers.Integral) or channel < 1):
        raise UserError(f"a channel is a whole number from 1 (the left), not {channel!r}")
