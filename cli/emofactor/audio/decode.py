"""Opening a recording: choosing its decoder, and reading a span of it."""

import logging
import numbers
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import soundfile

from emofactor.audio import HEADERLESS, MAX_CHANNELS, MAX_UTTERANCE_SECONDS, AudioError, headers, ogg
from emofactor.audio.joins import parts_of
from emofactor.audio.sndfile import SIGNATURES, headerless_stream, sndfile_stream
from emofactor.audio.source import Content, Source, name_of, open_content
from emofactor.audio.stream import BLOCK_SAMPLES, Note, Stream, finite
from emofactor.util.arrays import Array

__all__ = ["Stream", "array_stream", "check_span", "open_stream", "read_span", "span_blocks", "warn_once"]

END_TOLERANCE_SECONDS = 0.5  # segment tools round the last end time up
HEAD_BYTES = 1024
SPH2PIPE = "it is SPHERE compressed with shorten, of a kind that cannot be read; convert it with 'sph2pipe -f wav'"
NO_HEADER = "it has no header that states its rate and coding; name it for them, as .ulaw, .alaw, .sln or .sln16"
DAMAGED = "it is damaged or cut short; the sound that decodes is used"

log = logging.getLogger(__name__)
_warned: set[tuple[str, str]] = set()
_warned_lock = threading.Lock()


@contextmanager
def open_stream(source: Source, command_folder: str | None = None, note: Note | None = None) -> Iterator[Stream]:
    """Open a path, a binary file object or, given the folder to run it in, the output of a command from wav.scp.

    Faults that leave the recording usable go to `note`; by default they are logged, once for each file.
    """
    name = name_of(source)
    suffix = "" if command_folder else os.path.splitext(name)[1].lower()
    note = note or (partial(warn_once, name) if name else partial(log.warning, "the audio: %s"))
    with ExitStack() as stack:
        try:
            stream = _stream_of(open_content(source, command_folder, stack), suffix, stack, note)
        except (OSError, ValueError) as error:  # the second: a closed file object, or a name that no file can have
            raise AudioError(f"it cannot be read ({getattr(error, 'strerror', None) or error})") from error
        yield stream


def warn_once(name: str, text: str) -> None:
    with _warned_lock:
        if (name, text) not in _warned:
            _warned.add((name, text))
            log.warning("%s: %s", name, text)


def _stream_of(content: Content, suffix: str, stack: ExitStack, note: Note) -> Stream:
    head = content.read(0, HEAD_BYTES)
    if not head:
        raise AudioError("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise AudioError("it is a Git LFS pointer, not audio; fetch the audio with 'git lfs pull'")
    if headers.is_companded_shorten(head):
        raise AudioError(SPH2PIPE)
    if suffix in HEADERLESS and not head.startswith(SIGNATURES):
        return _headerless(content, suffix, stack, note)
    try:
        return _by_content(content, head, stack, note)
    except AudioError as error:
        if headers.is_shorten(head):
            raise AudioError(SPH2PIPE) from error
        if suffix in (".raw", ".pcm") and not head.startswith(SIGNATURES):
            raise AudioError(NO_HEADER) from error
        raise


def _headerless(content: Content, suffix: str, stack: ExitStack, note: Note) -> Stream:
    coding, rate = HEADERLESS[suffix]
    if soundfile.check_format("RAW", coding):
        return headerless_stream(content, coding, rate, stack)
    bits = {"code_size": str(int(suffix[-2:]) // 8)} if coding == "g726le" else {}
    return _by_ffmpeg([content], note, format=coding, **bits)


def _by_content(content: Content, head: bytes, stack: ExitStack, note: Note) -> Stream:
    """libsndfile gets the files that it reads whole and in silence; FFmpeg gets the rest."""
    suits_sndfile = head.startswith(SIGNATURES)
    if head.startswith(b"OggS"):
        suits_sndfile = ogg.layout(content).plain
        if ogg.layout(content).damaged:
            note(DAMAGED)
    elif head.startswith(b"fLaC"):
        suits_sndfile = not headers.flac_outruns_header(content, head)
    content = headers.without_trailer(content, head)
    if len(parts := parts_of(content, head)) > 1:
        return _by_ffmpeg([_mended(part, note) or part for part in parts], note)
    if samples := headers.stated_samples(content, head):
        if not (mended := headers.mended(content, samples, note)):
            return _by_ffmpeg([content], note, ignore_length="1")
        content, suits_sndfile = mended, suits_sndfile and not samples.mpeg
    elif head.startswith((b"RIFF", b"RIFX", b"RF64")):  # its coding is not known, and could be MPEG
        suits_sndfile = False

    def salvage() -> Stream:
        notes: list[str] = []
        stream = _by_ffmpeg([content], notes.append)
        note(notes[0] if notes else DAMAGED)
        return stream

    return (suits_sndfile and sndfile_stream(content, stack, salvage)) or _by_ffmpeg([content], note)


def _mended(part: Content, note: Note) -> Content | None:
    samples = headers.stated_samples(part, part.read(0, HEAD_BYTES))
    return samples and headers.mended(part, samples, note)


def _by_ffmpeg(parts: list[Content], note: Note, **options: str) -> Stream:
    from emofactor.audio.ffmpeg import ffmpeg_stream  # slow to import, and most corpora do not need it

    return ffmpeg_stream(parts, note, tuple(options.items()))


def array_stream(samples: Any, rate: Any) -> Stream:
    """Floats or PCM integers, shaped (sample,), (sample, channel) or (channel, sample)."""
    if not isinstance(rate, numbers.Real) or not float(rate).is_integer():
        raise AudioError(f"its sample rate must be a whole number of Hz, not {rate!r}")
    try:
        array = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AudioError(f"it is not an array of samples ({error})") from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise AudioError(f"it must be real numbers in one or two dimensions, not {array.dtype} of shape {array.shape}")
    if not array.size:
        raise AudioError("it holds no samples")
    array = array.reshape(len(array), -1)
    if len(array) <= MAX_CHANNELS < array.shape[1]:
        array = array.T
    # Python's own integers become 64-bit ones, which say nothing of their range.
    full_scale = 2.0 ** (8 * array.itemsize - 1) if array.dtype.kind != "f" and array.itemsize < 8 else 1.0
    centre = full_scale if array.dtype.kind == "u" else 0.0

    def blocks_from(start: int) -> Iterator[Array]:
        for first in range(start, len(array), BLOCK_SAMPLES):
            with np.errstate(over="ignore"):
                block = array[first : first + BLOCK_SAMPLES].astype(np.float32, order="C")
            yield finite((block - centre) / full_scale)

    return Stream(int(float(rate)), array.shape[1], len(array) / max(float(rate), 1), blocks_from)


def span_blocks(stream: Stream, start: float = 0.0, end: float | None = None) -> Iterator[Array]:
    """The (sample, channel) blocks from `start` to `end`, in seconds."""
    first = round(start * stream.rate)
    wanted = None if end is None else round(end * stream.rate) - first
    count = 0
    for block in stream.blocks(first):
        yield block if wanted is None else block[: wanted - count]
        count += len(block)
        if wanted is not None and count >= wanted:
            return
    if not count:
        raise AudioError("it holds no samples")
    check_span(start, end, start + count / stream.rate)


def read_span(stream: Stream, start: float = 0.0, end: float | None = None) -> Array:
    """The same in one array, for a span no longer than an utterance may be."""
    if (stream.seconds if end is None else end) - start > MAX_UTTERANCE_SECONDS:
        raise AudioError(f"it is longer than {MAX_UTTERANCE_SECONDS} s; cut it into segments with a start and an end")
    check_span(start, None, stream.seconds)
    blocks = list(span_blocks(stream, start, end))
    return np.concatenate(blocks) if blocks[1:] else blocks[0]


def check_span(start: float, end: float | None, length: float | None) -> None:
    if length is not None and start and start >= length:
        raise AudioError(f"its segment starts at {start:g} s, but the recording ends at {length:.2f} s")
    if length is not None and end is not None and end > length + END_TOLERANCE_SECONDS:
        raise AudioError(f"its segment ends at {end:g} s, but the recording ends at {length:.2f} s")
