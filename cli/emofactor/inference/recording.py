"""Opening what a user gives a model (a path, a binary file object or an array)."""

import numbers
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from emofactor.audio import AudioError
from emofactor.audio.decode import array_stream, open_stream
from emofactor.audio.source import name_of
from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

Recording = str | os.PathLike[str] | Utterance | BinaryIO | Array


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
