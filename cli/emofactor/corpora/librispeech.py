"""LibriSpeech: speaker-chapter-number.flac."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance


def read(root: Path) -> Listing:
    return by_file_name(root, r"(?P<speaker>\d+)-\d+-\d{4}", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    return Utterance(id=name[0], path=path, speaker=name["speaker"], language="en")
