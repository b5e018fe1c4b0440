"""JTES: f01_ang_01.wav."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance

EMOTIONS = {"ang": "angry", "joy": "happy", "neu": "neutral", "sad": "sad"}


def read(root: Path) -> Listing:
    return by_file_name(root, rf"(?P<speaker>[fm]\d\d)_(?P<emotion>{'|'.join(EMOTIONS)})_\d+", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    emotion = EMOTIONS[name["emotion"].lower()]
    return Utterance(id=name[0].lower(), path=path, speaker=name["speaker"].lower(), emotion=emotion, language="ja")
