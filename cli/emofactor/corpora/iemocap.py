"""IEMOCAP: the utterances of four classes, with excitement merged into happiness, and their mean ratings."""

import re
from pathlib import Path

from emofactor.data.files import walk
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

EMOTIONS = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
# [6.2901 - 8.2357]  Ses01F_impro01_F000  neu  [2.5000, 2.5000, 2.5000]
LINE = re.compile(
    r"^\[\s*(?P<start>[\d.]+)\s*-\s*[\d.]+\s*\]\s+"
    r"(?P<id>(?P<dialog>Ses\d\d[FM]_\S+)_(?P<sex>[FM])\d+)\s+"
    r"(?P<emotion>\w+)(?P<ratings>.*)",
    re.MULTILINE,
)
DIMENSIONS = ("valence", "arousal", "dominance")  # the files' [V, A, D], each from 1 to 5


def read(root: Path) -> Listing:
    label_files = [path for path in walk(root) if path.parent.name == "EmoEvaluation" and path.suffix == ".txt"]
    utterances: dict[str, Utterance] = {}
    for label_file in label_files:
        for line in LINE.finditer(read_text(label_file)):
            if line["emotion"] in EMOTIONS and line["id"] not in utterances:
                utterances[line["id"]] = _utterance(line, session_folder=label_file.parents[2])
    return Listing(list(utterances.values()), sources=label_files)


def _utterance(line: re.Match[str], session_folder: Path) -> Utterance:
    dialog = line["dialog"]
    ratings = map(float, re.findall(r"\d+(?:\.\d+)?", line["ratings"]))
    return Utterance(
        id=line["id"],
        path=str(session_folder / "sentences" / "wav" / dialog / f"{line['id']}.wav"),
        speaker=dialog[:5] + line["sex"],  # the F or M in the dialogue's name only says who wore the motion markers
        emotion=EMOTIONS[line["emotion"]],
        language="en",
        subset="impro" if "impro" in dialog else "script",
        order=f"{dialog.lower()} {float(line['start']):010.4f}",
        dimensions=tuple(zip(DIMENSIONS, ratings, strict=False)),
    )
