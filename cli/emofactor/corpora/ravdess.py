"""RAVDESS: modality-channel-emotion-intensity-statement-repetition-actor."""

import re
from pathlib import Path

from emofactor.corpora import banglaser
from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
# Modalities, and the vocal channel that is not song.
AUDIO_ONLY = "03"
FULL_VIDEO = "01"
SPEECH = "01"


def read(root: Path) -> Listing:
    if foreign := banglaser.distinctive_file(root):
        raise UserError(f"{foreign} is of BanglaSER, whose emotion codes differ; keep RAVDESS in a folder of its own")
    listing = by_file_name(root, r"(0[123])-(0[12])-(0[1-8])-(0[12])-(0[12])-(0[12])-(\d\d)", _utterance)
    # A video's soundtrack is the same performance as the audio file, so it is used only where that is missing.
    videos_first = sorted(listing.utterances, key=lambda u: u.id.startswith(AUDIO_ONLY))
    takes = {u.id[len(AUDIO_ONLY) :]: u for u in videos_first}
    listing.utterances = [u._replace(id=AUDIO_ONLY + take) for take, u in takes.items()]
    return listing


def _utterance(name: re.Match[str], path: str) -> Utterance | None:
    modality, channel, emotion, intensity, _, _, actor = name.groups()
    if modality not in (AUDIO_ONLY, FULL_VIDEO) or channel != SPEECH:
        return None
    strong = intensity == "02" or emotion == "01"  # neutral has one intensity
    return Utterance(
        id=name[0],
        path=path,
        speaker=actor,
        emotion=EMOTIONS[int(emotion) - 1],
        language="en",
        subset="strong" if strong else "normal",
    )
