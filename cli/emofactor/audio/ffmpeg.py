"""One stream from all that FFmpeg finds in a file: parts end to end, tracks side by side, silence in the gaps."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import av
import numpy as np
import soxr

from emofactor.audio import MAX_CHANNELS, AudioError
from emofactor.audio.frames import FAILURES, Options, Track, scan, timed_frames
from emofactor.audio.headers import STRAY_BYTES, id3_size
from emofactor.audio.source import Content
from emofactor.audio.stream import Note, Stream, finite
from emofactor.util.arrays import Array

BLOCK_SAMPLES = 1 << 15  # small, as a segment is decoded to the end of its last block
Placed = tuple[int, Array]  # first sample, (sample, channel)


class Piece(NamedTuple):
    """One track of one part."""

    content: Content
    track: Track
    start: float


def ffmpeg_stream(parts: list[Content], note: Note, options: Options = ()) -> Stream:
    tracks, seconds = _pieces_by_track(parts, options, note)
    widths = [max(piece.track.largest()[1] for piece in pieces) for pieces in tracks]
    while len(tracks) > 1 and sum(widths) > MAX_CHANNELS:
        note(f"its audio track {len(tracks)} is left out, to stay within {MAX_CHANNELS} channels")
        del tracks[-1], widths[-1]
    rate = max(piece.track.largest()[0] for pieces in tracks for piece in pieces)

    def blocks_from(start: int) -> Iterator[Array]:
        sides = [
            _in_blocks(_placed(pieces, options, start / rate, rate), start, round(seconds * rate), width)
            for pieces, width in zip(tracks, widths, strict=True)
        ]
        try:
            for blocks in zip(*sides, strict=True):
                yield finite(np.hstack(blocks) if blocks[1:] else blocks[0])
        except (*FAILURES, OSError) as error:
            raise AudioError("it is damaged or cut short") from error

    return Stream(rate, sum(widths), seconds, blocks_from)


def _pieces_by_track(parts: list[Content], options: Options, note: Note) -> tuple[list[list[Piece]], float]:
    """And the length of the whole."""
    tracks: dict[int, list[Piece]] = {}
    seconds, errors = 0.0, []
    for number, part in enumerate(parts, 1):
        where = f"in part {number} of the {len(parts)} that are joined in it: " if parts[1:] else ""
        try:
            found = scan(part, options)
        except AudioError as error:
            errors.append((part, where, error))
            continue
        for text in found.notes:
            note(where + text)
        for place, track in enumerate(found.tracks):
            tracks.setdefault(place, []).append(Piece(part, track, seconds))
        seconds += max(track.seconds for track in found.tracks)
    if not tracks:
        raise errors[0][2]
    for part, where, cause in errors:
        if part.size > id3_size(part) + STRAY_BYTES:  # more than a tag
            note(f"{where}{cause}; the other parts are used")
    return list(tracks.values()), seconds


def _placed(pieces: list[Piece], options: Options, start: float, rate: int) -> Iterator[Placed]:
    for piece in pieces:
        if piece.start + piece.track.seconds <= start:
            continue
        frames = timed_frames(piece.content, options, piece.track, start - piece.start)
        for (time, source_rate), run in groupby(_in_runs(frames), key=lambda item: item[0]):
            blocks = _as_floats(frame for _, frame in run)
            position = round((piece.start + time) * rate)
            for block in blocks if source_rate == rate else _resampled(blocks, source_rate, rate):
                yield position, block
                position += len(block)


def _in_runs(frames: Iterable[tuple[float, Any]]) -> Iterator[tuple[tuple[float, int], Any]]:
    """Each frame with the start and the rate of its run: of frames alike in form, without a gap."""
    run, form, end = (0.0, 0), None, 0.0
    for time, frame in frames:
        if form != (form := (frame.rate, frame.format.name, frame.layout.name)) or time != end:
            run = time, frame.rate
        end = time + frame.samples / frame.rate
        yield run, frame


def _as_floats(frames: Iterable[Any]) -> Iterator[Array]:
    """Frames are gathered first: converting each on its own costs more than decoding it."""
    queue, to_float = av.AudioFifo(), av.AudioResampler(format="flt")

    def drained() -> Iterator[Array]:
        gathered = queue.read()
        if gathered.format.name == "fltp" and gathered.layout.nb_channels <= 2:  # the usual case needs no converter
            yield np.ascontiguousarray(gathered.to_ndarray().T)
        else:
            yield from (part.to_ndarray().reshape(part.samples, -1) for part in to_float.resample(gathered))

    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK_SAMPLES:
            yield from drained()
    if queue.samples:
        yield from drained()


def _resampled(blocks: Iterator[Array], source_rate: int, rate: int) -> Iterator[Array]:
    block = next(blocks)
    resampler = soxr.ResampleStream(source_rate, rate, block.shape[1])
    for following in blocks:
        yield resampler.resample_chunk(block)
        block = following
    yield resampler.resample_chunk(block, last=True)


def _in_blocks(placed: Iterator[Placed], start: int, end: int, channels: int) -> Iterator[Array]:
    """Blocks of one size that cover the span, silent where nothing is placed. Mono goes to every channel."""
    item = next(placed, None)
    for first in range(start, end, BLOCK_SAMPLES):
        last = min(first + BLOCK_SAMPLES, end)
        block = np.zeros((last - first, channels), np.float32)
        while item and item[0] < last:
            position, samples = item
            shared = samples[max(0, first - position) : last - position, :channels]
            width = channels if samples.shape[1] == 1 else shared.shape[1]
            block[max(0, position - first) :][: len(shared), :width] = shared
            if position + len(samples) > last:
                break
            item = next(placed, None)
        yield block
