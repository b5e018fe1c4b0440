"""`predict MODEL -`: the recording on standard input, which may be live audio."""

import os
import select
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import click

from emofactor.audio import pipe
from emofactor.audio.source import CHUNK_BYTES
from emofactor.commands.printing import INTERRUPTED
from emofactor.inference.embedding import NoSpeechError
from emofactor.inference.output import RecordWriter
from emofactor.inference.stream import Stream
from emofactor.inference.timeline import Segment
from emofactor.util.interrupts import CtrlC, noting_ctrl_c

NAME = "-"
PATH = "/dev/stdin"
DESCRIPTOR = 0
POLL_SECONDS = 0.1  # how soon Ctrl-C is noticed while nothing arrives


def live_coding() -> pipe.Coding | None:
    """Reads the header of a WAV stream. Anything else gives None, and can then be read whole from PATH."""
    if os.path.isfile(PATH):
        return None
    read = partial(os.read, DESCRIPTOR)
    data = pipe.read_header(read)
    if coding := pipe.coding_of(data):
        return coding
    with tempfile.TemporaryFile() as copy:  # what was read from a pipe cannot be put back
        while data:
            copy.write(data)
            data = read(CHUNK_BYTES)
        copy.flush()
        os.dup2(copy.fileno(), DESCRIPTOR)
    return None


def follow(stream: Stream, coding: pipe.Coding, writer: AbstractContextManager[RecordWriter]) -> None:
    """Writes each row when it is complete, and the rest at the end of the input or at Ctrl-C."""
    any_row = False
    with writer as write, noting_ctrl_c() as ctrl_c:
        for segment in _segments(stream, coding, _Input(ctrl_c)):
            write({"path": NAME} | {name: value for name, value in vars(segment).items() if value is not None})
            any_row = True
    if ctrl_c.was_pressed:
        raise click.exceptions.Exit(INTERRUPTED)
    if not any_row:
        raise NoSpeechError("the stream: no speech was found in it, only silence, noise, music or other sounds")


@dataclass
class _Input:
    """Ctrl-C ends the input, and so never breaks off the scoring of a segment."""

    ctrl_c: CtrlC
    is_over: bool = False

    def read(self, count: int) -> bytes:
        """After Ctrl-C, one last read takes what waits in the pipe."""
        while not self.is_over:
            self.is_over = self.ctrl_c.was_pressed
            if select.select([DESCRIPTOR], [], [], POLL_SECONDS)[0]:
                return os.read(DESCRIPTOR, count)
        return b""


def _segments(stream: Stream, coding: pipe.Coding, source: _Input) -> Iterator[Segment]:
    for block in pipe.blocks(source.read, coding):
        yield from stream.feed(block)
    yield from stream.close()
