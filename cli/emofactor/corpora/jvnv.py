"""JVNV: F1_anger_regular_01.wav. It has no neutral class."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance

EMOTIONS = {
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "fearful",
    "happy": "happy",
    "sad": "sad",
    "surprise": "surprised",
}


def read(root: Path) -> Listing:
    return by_file_name(root, rf"(?P<speaker>[FM]\d)_(?P<emotion>{'|'.join(EMOTIONS)})_(regular|free)_\d+", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    emotion = EMOTIONS[name["emotion"].lower()]
    return Utterance(id=name[0], path=path, speaker=name["speaker"].upper(), emotion=emotion, language="ja")
