"""LibriSpeech: speaker-chapter-number.flac."""

from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance


def read(root: Path) -> Listing:
    return by_file_name(root, r"(\d+)-\d+-\d{4}", lambda name, path: Utterance(name[0], path, name[1], language="en"))
