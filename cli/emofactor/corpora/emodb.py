"""EMO-DB: 03a01Fa.wav is speaker 03, text a01, emotion F, take a."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance

# The letters are German: A is Angst, not anger.
EMOTIONS = {"W": "angry", "L": "bored", "E": "disgusted", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral"}


def read(root: Path) -> Listing:
    return by_file_name(root, r"(\d\d)([ab]\d\d)([WLEAFTN])([a-z])", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    speaker, text, letter, take = name[1], name[2].lower(), name[3].upper(), name[4].lower()
    return Utterance(speaker + text + letter + take, path, speaker, EMOTIONS[letter], "de")
