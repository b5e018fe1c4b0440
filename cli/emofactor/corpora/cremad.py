"""CREMA-D: 1001_DFA_ANG_XX.wav is speaker 1001, sentence DFA, emotion ANG, intensity XX."""

import csv
import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

EMOTIONS = {"ANG": "angry", "DIS": "disgusted", "FEA": "fearful", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
NAME = rf"(?P<speaker>1\d\d\d)_[A-Z]{{3}}_(?P<emotion>{'|'.join(EMOTIONS)})_(LO|MD|HI|XX?)"
# Where the listeners' votes may be -> the headings of the file's name and of the vote.
VOTE_TABLES = {"**/summaryTable.csv": ("FileName", "VoiceVote"), "list.csv": ("path", "voice_vote")}
# One is silent. The others are three pairs of the same audio under two labels.
FAULTY = frozenset(
    ["1076_MTI_SAD_XX", "1006_TIE_HAP_XX", "1006_TIE_NEU_XX", "1013_WSI_DIS_XX", "1013_WSI_SAD_XX"]
    + ["1017_IWW_ANG_XX", "1017_IWW_FEA_XX"]
)


def read(root: Path) -> Listing:
    listing = by_file_name(root, NAME, _utterance)
    faulty = sorted(u.id for u in listing.utterances if u.id in FAULTY)
    if faulty:
        listing.utterances = [u for u in listing.utterances if u.id not in FAULTY]
        listing.notes.append(
            f"these recordings of CREMA-D are silent or have two labels, and are not used: {', '.join(faulty)}"
        )
    voted = votes(root)
    if voted:
        listing.utterances = [u._replace(columns=(("voice_vote", voted.get(u.id, "")),)) for u in listing.utterances]
    return listing


def _utterance(name: re.Match[str], path: str) -> Utterance:
    emotion = EMOTIONS[name["emotion"].upper()]
    return Utterance(id=name[0].upper(), path=path, speaker=name["speaker"], emotion=emotion, language="en")


def votes(root: Path) -> dict[str, str]:
    """By utterance id, the emotion that most listeners chose from the audio alone. Ties have no entry."""
    letters = {code[0]: emotion for code, emotion in EMOTIONS.items()}
    for pattern, (name, vote) in VOTE_TABLES.items():
        for path in sorted(root.glob(pattern)):
            rows = csv.DictReader(read_text(path).splitlines())
            return {Path(row[name]).stem.upper(): letters[row[vote]] for row in rows if row.get(vote) in letters}
    return {}
