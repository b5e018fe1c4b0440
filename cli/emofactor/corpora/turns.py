"""Conversation without emotion labels: recordings, each with an RTTM file of who speaks when."""

from pathlib import Path
from typing import NamedTuple

from emofactor.audio import AudioError
from emofactor.audio.decode import open_stream, read_span
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing, with_ids
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

MIN_SECONDS = 0.5


class _Segment(NamedTuple):
    speaker: str
    start: float
    seconds: float


def read(root: Path) -> Listing:
    listing = Listing()
    too_short = 0
    for path in audio_files(root):
        try:
            segments = _read_rttm(path.with_suffix(".rttm"))
            too_short += sum(segment.seconds < MIN_SECONDS for segment in segments)
            for segment in segments:
                if segment.seconds >= MIN_SECONDS:
                    listing.utterances.append(_utterance(path, segment))
        except (OSError, ValueError, IndexError, AudioError) as error:
            listing.problems.append(f"{path} and its .rttm file cannot be read: {error}")
    if too_short:
        listing.notes.append(f"{too_short} segments are shorter than {MIN_SECONDS} s, and are not used")
    listing.utterances = with_ids(listing.utterances)
    return listing


def _read_rttm(path: Path) -> list[_Segment]:
    lines = [line.split() for line in read_text(path).split("\n")]
    return [
        _Segment(speaker=words[7], start=float(words[3]), seconds=float(words[4]))
        for words in lines
        if words[:1] == ["SPEAKER"]
    ]


def _utterance(path: Path, segment: _Segment) -> Utterance:
    """Of several channels, the speaker's is the one that is loudest during the segment."""
    end = round(segment.start + segment.seconds, 3)
    channel = None
    with open_stream(str(path)) as stream:
        if stream.channels > 1:
            channel = int(read_span(stream, segment.start, end).var(axis=0).argmax())
    return Utterance(id="", path=str(path), speaker=segment.speaker, start=segment.start, end=end, channel=channel)
