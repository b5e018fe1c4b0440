"""RAVDESS: modality-channel-emotion-intensity-statement-repetition-actor."""

import re
from pathlib import Path

from emofactor.corpora import banglaser
from emofactor.corpora.published import by_file_name
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
AUDIO_ONLY, FULL_VIDEO, SPEECH = "03", "01", "01"


def read(root: Path) -> Listing:
    if stranger := banglaser.telltale(root):
        raise UserError(f"{stranger} is of BanglaSER, whose emotion codes differ; keep RAVDESS in a folder of its own")
    listing = by_file_name(root, r"(0[123])-(0[12])-(0[1-8])-(0[12])-(0[12])-(0[12])-(\d\d)", _utterance)
    # A video's soundtrack is the same performance; it stands in only where the audio file is missing.
    takes = {u.id[2:]: u for u in sorted(listing.utterances, key=lambda u: u.id.startswith(AUDIO_ONLY))}
    listing.utterances = [u._replace(id=AUDIO_ONLY + take) for take, u in takes.items()]
    return listing


def _utterance(name: re.Match[str], path: str) -> Utterance | None:
    modality, channel, emotion, intensity, _, _, actor = name.groups()
    if modality not in (AUDIO_ONLY, FULL_VIDEO) or channel != SPEECH:
        return None
    strong = intensity == "02" or emotion == "01"  # neutral has one intensity
    return Utterance(name[0], path, actor, EMOTIONS[int(emotion) - 1], "en", subset="strong" if strong else "normal")
