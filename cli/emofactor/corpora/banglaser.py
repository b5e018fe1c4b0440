"""BanglaSER: named like RAVDESS, mode-state-emotion-intensity-statement-repetition-actor, with other emotion codes."""

import re
from pathlib import Path

from emofactor.corpora.published import by_file_name
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

EMOTIONS = ("happy", "sad", "angry", "surprised", "neutral")
NAME = r"0[13]-01-(0[1-5])-0[12]-(0[123])-(0[123])-(\d\d)"
ONLY_RAVDESS = r"0[123]-0[12]-0[678](-\d\d){4}"


def read(root: Path) -> Listing:
    listing = by_file_name(root, NAME, _utterance)
    if listing.utterances and not telltale(root):
        raise UserError(f"{root} has no third statement or repetition, so it seems to hold RAVDESS, not BanglaSER")
    if stranger := next((path for path in audio_files(root) if re.fullmatch(ONLY_RAVDESS, path.stem)), None):
        raise UserError(f"{stranger} is of RAVDESS, whose emotion codes differ; keep BanglaSER in a folder of its own")
    return listing


def telltale(root: Path) -> Path | None:
    """A file that cannot be of RAVDESS, which has two statements and two repetitions."""
    names = ((path, re.fullmatch(NAME, path.stem)) for path in audio_files(root))
    return next((path for path, name in names if name and "03" in (name[2], name[3])), None)


def _utterance(name: re.Match[str], path: str) -> Utterance:
    return Utterance(name[0], path, name[4], EMOTIONS[int(name[1]) - 1], "bn")
