"""Decoding in blocks: libsndfile for the formats that it knows, FFmpeg for phones' containers."""

import io
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import soundfile

from emofactor.arrays import Array
from emofactor.audio import MAX_CHANNELS, MAX_UTTERANCE_SECONDS, SOURCE_RATES, AudioError

BLOCK_SAMPLES = 1 << 18
# Playlist formats are left out: they would make FFmpeg open other files and addresses.
CONTAINERS = "mov,mp4,m4a,3gp,matroska,webm,aac,amr,asf,ogg,wav,mp3,flac,caf,nistsphere"
END_TOLERANCE_SECONDS = 0.5  # segment tools round the last end time up


@dataclass(frozen=True)
class Stream:
    rate: int
    channels: int
    seconds: float | None  # as the header claims; None if it makes no claim
    blocks: Callable[[int], Iterator[Array]]  # first sample -> (sample, channel) float32 blocks


def _finite(block: Array) -> Array:
    if not np.isfinite(block).all():
        raise AudioError("it holds samples that are not numbers (NaN or infinity)")
    return block


@contextmanager
def open_stream(source: str, command_folder: str | None = None) -> Iterator[Stream]:
    """Open a file or, given the folder to run it in, the output of a command from wav.scp."""
    with ExitStack() as stack:
        try:
            file = _run(source, command_folder) if command_folder else stack.enter_context(open(source, "rb"))
        except OSError as error:
            raise AudioError(f"it cannot be read ({error.strerror})") from error
        head = file.read(32)
        file.seek(0)
        if not head:
            raise AudioError("the file is empty")
        if head.startswith(b"version https://git-lfs"):
            raise AudioError("it is a Git LFS pointer, not audio; fetch the audio with 'git lfs pull'")
        try:
            stream = _sndfile_stream(stack.enter_context(soundfile.SoundFile(file if command_folder else source)))
        except (soundfile.LibsndfileError, TypeError, UnicodeError):
            file.seek(0)
            stream = _ffmpeg_stream(file, stack)
        if not SOURCE_RATES[0] <= stream.rate <= SOURCE_RATES[1]:
            raise AudioError("its sample rate of {} Hz is outside {} to {} Hz".format(stream.rate, *SOURCE_RATES))
        if stream.channels > MAX_CHANNELS:
            raise AudioError(f"it has {stream.channels} channels; the limit is {MAX_CHANNELS}")
        yield stream


def read_span(stream: Stream, start: float = 0.0, end: float | None = None) -> Array:
    """The (sample, channel) array of one utterance."""
    too_long = AudioError(f"it is longer than {MAX_UTTERANCE_SECONDS} s; cut it into segments with a start and an end")
    if ((stream.seconds or 0) if end is None else end) - start > MAX_UTTERANCE_SECONDS:
        raise too_long
    check_span(start, None, stream.seconds)
    first = round(start * stream.rate)
    wanted = None if end is None else round(end * stream.rate) - first
    blocks, count = [], 0
    for block in stream.blocks(first):
        blocks.append(block)
        count += len(block)
        if wanted is not None and count >= wanted:
            break
        if count > MAX_UTTERANCE_SECONDS * stream.rate:
            raise too_long
    if not count:
        raise AudioError("it holds no samples")
    check_span(start, end, start + count / stream.rate)
    return (np.concatenate(blocks) if blocks[1:] else blocks[0])[:wanted]


def check_span(start: float, end: float | None, length: float | None) -> None:
    if length is not None and start and start >= length:
        raise AudioError(f"its segment starts at {start:g} s, but the recording ends at {length:.2f} s")
    if length is not None and end is not None and end > length + END_TOLERANCE_SECONDS:
        raise AudioError(f"its segment ends at {end:g} s, but the recording ends at {length:.2f} s")


def _run(command: str, folder: str) -> BinaryIO:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, capture_output=True, input=b"")
    if done.returncode:
        raise AudioError(f"its command failed: {done.stderr.decode(errors='replace').strip()[-200:]}")
    return io.BytesIO(done.stdout)


def _sndfile_stream(sound: soundfile.SoundFile) -> Stream:
    whole = sound.subtype == "PCM_16"  # numpy converts these several times faster than libsndfile

    def blocks_from(start: int) -> Iterator[Array]:
        try:
            if sound.seekable():
                sound.seek(start)
                start = 0
            while len(block := sound.read(BLOCK_SAMPLES, dtype="int16" if whole else "float32", always_2d=True)):
                if len(block) > start:
                    yield block[start:] * np.float32(2**-15) if whole else _finite(block[start:])
                if len(block) < BLOCK_SAMPLES:
                    return
                start = max(0, start - len(block))
        except soundfile.LibsndfileError as error:
            raise AudioError(f"it is damaged or cut short ({error.error_string})") from error

    length_unknown = sound.frames >= 1 << 62
    return Stream(
        sound.samplerate, sound.channels, None if length_unknown else sound.frames / sound.samplerate, blocks_from
    )


def _ffmpeg_stream(file: BinaryIO, stack: ExitStack) -> Stream:
    import av

    try:
        container = stack.enter_context(av.open(file, "r", options={"format_whitelist": CONTAINERS}))
        track = container.streams.audio[0]
        rate, channels = track.rate, track.channels
    except (av.FFmpegError, IndexError, AttributeError, OSError, ValueError) as error:
        raise AudioError("it is not audio in a known format, or it is damaged") from error

    def blocks_from(start: int) -> Iterator[Array]:
        to_float = av.AudioResampler(format="fltp", rate=rate)
        position: int | None = 0
        try:
            if start > 2 * rate:  # land a second early, so that the decoder has settled
                container.seek(int((start / rate - 1) * av.time_base))
                position = None
            for frame in container.decode(track):
                if position is None:
                    position = round(frame.time * rate)
                for part in to_float.resample(frame):
                    block = part.to_ndarray().T
                    if position + len(block) > start:
                        yield _finite(block[max(0, start - position) :])
                    position += len(block)
        except (av.FFmpegError, ValueError) as error:
            raise AudioError("it is damaged or cut short") from error

    return Stream(rate, channels, container.duration / av.time_base if container.duration else None, blocks_from)
