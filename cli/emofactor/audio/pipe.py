"""A WAV stream on a pipe that stays open, read as it arrives."""

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

import soundfile

from emofactor.audio.stream import BLOCK_SAMPLES
from emofactor.util.arrays import Array

SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
MAX_HEADER_BYTES = 1 << 20

Read = Callable[[int], bytes]  # waits for some bytes, and gives at most so many; none at the end


class Coding(NamedTuple):
    rate: int
    channels: int
    subtype: str


def read_header(read: Read) -> bytes:
    """All that comes before the samples of a WAV stream. Of anything else, its first bytes."""
    header = _exactly(read, 12)
    if not (header.startswith((b"RIFF", b"RF64")) and header.endswith(b"WAVE")):
        return header
    while chunk := _exactly(read, 8):
        header += chunk
        size = int.from_bytes(chunk[4:], "little")
        if chunk.startswith(b"data") or len(header) + size > MAX_HEADER_BYTES:
            break
        header += _exactly(read, size + size % 2)
    return header


def coding_of(header: bytes) -> Coding | None:
    """None unless it is WAV whose samples can be decoded one by one."""
    if header[-8:-4] != b"data":
        return None
    try:
        info = soundfile.info(io.BytesIO(header + bytes(64)))
    except soundfile.LibsndfileError:
        return None
    return Coding(info.samplerate, info.channels, info.subtype) if info.subtype in SAMPLE_BYTES else None


def blocks(read: Read, coding: Coding) -> Iterator[Array]:
    """(sample, channel), until the pipe closes. A writer to a pipe cannot know the length that its header states."""
    frame_bytes = coding.channels * SAMPLE_BYTES[coding.subtype]
    held = b""
    while arrived := read(BLOCK_SAMPLES):
        held += arrived
        whole = len(held) - len(held) % frame_bytes
        if whole:
            with soundfile.SoundFile(io.BytesIO(held[:whole]), "r", *coding, endian="LITTLE", format="RAW") as raw:
                yield raw.read(dtype="float32", always_2d=True)
        held = held[whole:]


def _exactly(read: Read, count: int) -> bytes:
    """Fewer only at the end."""
    data = b""
    while len(data) < count and (more := read(count - len(data))):
        data += more
    return data
