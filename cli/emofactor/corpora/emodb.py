"""EMO-DB: 03a01Fa.wav is speaker 03, text a01, emotion F, take a."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance

# The letters are German: A is Angst, not anger.
EMOTIONS = {"W": "angry", "L": "bored", "E": "disgusted", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral"}


def read(root: Path) -> Listing:
    return by_file_name(root, r"(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<emotion>[WLEAFTN])(?P<take>[a-z])", _utterance)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    letter = name["emotion"].upper()
    published_name = name["speaker"] + name["text"].lower() + letter + name["take"].lower()
    return Utterance(id=published_name, path=path, speaker=name["speaker"], emotion=EMOTIONS[letter], language="de")
