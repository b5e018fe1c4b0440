"""Decoding by libsndfile: fast and exact to the sample, for files whose length it does not have to guess."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache

import numpy as np
import soundfile

from emofactor.audio import AudioError
from emofactor.audio.source import Content, Reader
from emofactor.audio.stream import BLOCK_SAMPLES, Stream, finite
from emofactor.util.arrays import Array

# Never MPEG audio: libmpg123 guesses its length, and writes to the terminal.
SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"NIST_1A", b"fLaC", b"OggS")
UNKNOWN_LENGTH = 1 << 62


def headerless_stream(content: Content, coding: str, rate: int, stack: ExitStack) -> Stream:
    def reopened() -> soundfile.SoundFile:
        return soundfile.SoundFile(
            Reader(content), "r", rate, 1, coding, "LITTLE" if coding == "PCM_16" else None, "RAW"
        )

    def blocks_from(start: int) -> Iterator[Array]:
        with reopened() as sound:
            yield from _blocks(sound, start)

    return Stream(rate, 1, stack.enter_context(reopened()).frames / rate, blocks_from)


def sndfile_stream(content: Content, stack: ExitStack, salvage: Callable[[], Stream]) -> Stream | None:
    """None if it is not a file for libsndfile. From a damaged place on, the samples are those of `salvage`."""
    try:
        sound = stack.enter_context(_open(content))
    except soundfile.LibsndfileError:
        return None
    if sound.frames >= UNKNOWN_LENGTH:
        return None
    fresh, salvaged = [sound], cache(salvage)

    def blocks_from(start: int) -> Iterator[Array]:
        try:  # some codings cannot seek, so each pass opens the file anew
            with fresh.pop() if fresh else soundfile.SoundFile(Reader(content)) as opened:
                for block in _blocks(opened, start):
                    yield block
                    start += len(block)
        except soundfile.LibsndfileError as error:
            if (salvaged().rate, salvaged().channels) != (rate, channels):
                raise AudioError(f"it is damaged or cut short ({error.error_string})") from error
            yield from salvaged().blocks(start)

    rate, channels = sound.samplerate, sound.channels
    return Stream(rate, channels, sound.frames / rate, blocks_from)


def _open(content: Content) -> soundfile.SoundFile:
    if content.header:
        return soundfile.SoundFile(Reader(content))
    os.lseek(content.descriptor, 0, os.SEEK_SET)
    return soundfile.SoundFile(os.dup(content.descriptor))  # it closes its descriptor when it fails


def _blocks(sound: soundfile.SoundFile, start: int) -> Iterator[Array]:
    whole = sound.subtype == "PCM_16"  # numpy converts these several times faster than libsndfile
    if start >= sound.frames:
        return
    if start and sound.seekable():
        sound.seek(start)
        start = 0
    while len(block := sound.read(BLOCK_SAMPLES, dtype="int16" if whole else "float32", always_2d=True)):
        if len(block) > start:
            yield block[start:] * np.float32(2**-15) if whole else finite(block[start:])
        if len(block) < BLOCK_SAMPLES:
            return
        start = max(0, start - len(block))
