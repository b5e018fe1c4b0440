"""JTES: f01_ang_01.wav."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance

EMOTIONS = {"ang": "angry", "joy": "happy", "neu": "neutral", "sad": "sad"}


def read(root: Path) -> Listing:
    return by_file_name(root, rf"([fm]\d\d)_({'|'.join(EMOTIONS)})_\d+", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    return Utterance(name[0].lower(), path, name[1].lower(), EMOTIONS[name[2].lower()], "ja")
