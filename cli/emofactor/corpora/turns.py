"""Conversation without emotion labels: recordings, each with an RTTM file of who speaks when."""

from pathlib import Path

from emofactor.audio import AudioError
from emofactor.audio.decode import open_stream, read_span
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing, with_ids
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

MIN_SECONDS = 0.5


def read(root: Path) -> Listing:
    listing, short = Listing(), 0
    for path in audio_files(root):
        try:
            lines = [line.split() for line in read_text(path.with_suffix(".rttm")).split("\n")]
            turns = [(words[7], float(words[3]), float(words[4])) for words in lines if words[:1] == ["SPEAKER"]]
            short += sum(seconds < MIN_SECONDS for _, _, seconds in turns)
            for speaker, start, seconds in (turn for turn in turns if turn[2] >= MIN_SECONDS):
                turn = Utterance("", str(path), speaker, start=start, end=round(start + seconds, 3))
                listing.utterances.append(turn._replace(channel=_loudest(turn)))
        except (OSError, ValueError, IndexError, AudioError) as error:
            listing.problems.append(f"{path} and its .rttm file cannot be read: {error}")
    listing.notes += [f"{short} turns are shorter than {MIN_SECONDS} s, and are not used"] * bool(short)
    listing.utterances = with_ids(listing.utterances) if listing.utterances else []
    return listing


def _loudest(turn: Utterance) -> int | None:
    with open_stream(turn.path) as stream:
        return int(read_span(stream, turn.start, turn.end).var(axis=0).argmax()) if stream.channels > 1 else None
