"""CREMA-D: 1001_DFA_ANG_XX.wav is speaker 1001, sentence DFA, emotion ANG, intensity XX."""

import csv
import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.text import read_text

EMOTIONS = {"ANG": "angry", "DIS": "disgusted", "FEA": "fearful", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
VOTE_TABLES = {"**/summaryTable.csv": ("FileName", "VoiceVote"), "list.csv": ("path", "voice_vote")}
# One is silent. The others are three pairs of the same audio under two labels.
FAULTY = frozenset(
    ["1076_MTI_SAD_XX", "1006_TIE_HAP_XX", "1006_TIE_NEU_XX", "1013_WSI_DIS_XX", "1013_WSI_SAD_XX"]
    + ["1017_IWW_ANG_XX", "1017_IWW_FEA_XX"]
)


def read(root: Path) -> Listing:
    listing = by_file_name(root, rf"(1\d\d\d)_[A-Z]{{3}}_({'|'.join(EMOTIONS)})_(LO|MD|HI|XX?)", _utterance)
    if faulty := sorted(u.id for u in listing.utterances if u.id in FAULTY):
        listing.utterances = [u for u in listing.utterances if u.id not in FAULTY]
        listing.notes.append(
            f"these recordings of CREMA-D are silent or have two labels, and are not used: {', '.join(faulty)}"
        )
    heard = votes(root)
    listing.utterances = (
        [u._replace(columns=(("voice_vote", heard.get(u.id, "")),)) for u in listing.utterances]
        if heard
        else listing.utterances
    )
    return listing


def _utterance(name: re.Match[str], path: str) -> Utterance:
    return Utterance(name[0].upper(), path, name[1], EMOTIONS[name[2].upper()], "en")


def votes(root: Path) -> dict[str, str]:
    """By utterance id, the emotion that most listeners heard in the voice alone. Ties have no entry."""
    letters = {code[0]: emotion for code, emotion in EMOTIONS.items()}
    for pattern, (name, vote) in VOTE_TABLES.items():
        for path in sorted(root.glob(pattern)):
            rows = csv.DictReader(read_text(path).splitlines())
            return {Path(row[name]).stem.upper(): letters[row[vote]] for row in rows if row.get(vote) in letters}
    return {}
