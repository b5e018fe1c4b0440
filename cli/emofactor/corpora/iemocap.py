"""IEMOCAP: the turns of four classes, with excitement merged into happiness, and their mean ratings."""

import re
from pathlib import Path

from emofactor.data.files import walk
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

EMOTIONS = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
TURN = re.compile(r"^\[\s*([\d.]+)\s*-\s*[\d.]+\s*\]\s+((Ses\d\d[FM]_\S+)_([FM])\d+)\s+(\w+)(.*)", re.MULTILINE)
DIMENSIONS = ("valence", "arousal", "dominance")  # the files' [V, A, D], each from 1 to 5


def read(root: Path) -> Listing:
    label_files = [path for path in walk(root) if path.parent.name == "EmoEvaluation" and path.suffix == ".txt"]
    turns: dict[str, Utterance] = {}
    for label_file in label_files:
        for start, turn, dialog, sex, emotion, rest in TURN.findall(read_text(label_file)):
            if emotion in EMOTIONS and turn not in turns:
                turns[turn] = Utterance(
                    id=turn,
                    path=str(label_file.parents[2] / "sentences" / "wav" / dialog / f"{turn}.wav"),
                    speaker=dialog[:5] + sex,  # the dialogue's own letter says who wore the markers
                    emotion=EMOTIONS[emotion],
                    language="en",
                    subset="impro" if "impro" in dialog else "script",
                    order=f"{dialog.lower()} {float(start):010.4f}",
                    dimensions=tuple(zip(DIMENSIONS, map(float, re.findall(r"\d+(?:\.\d+)?", rest)), strict=False)),
                )
    return Listing(list(turns.values()), sources=label_files)
