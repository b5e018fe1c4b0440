"""What the readers of published corpora share."""

import re
from collections.abc import Callable
from pathlib import Path

from emofactor.corpora.files import audio_files
from emofactor.corpora.listing import Listing
from emofactor.corpora.utterance import Utterance


def by_file_name(root: Path, pattern: str, utterance: Callable[[re.Match[str], str], Utterance | None]) -> Listing:
    """Every file whose name fits, once, however many copies the folder holds. Other audio is named in a note."""
    found: dict[str, Utterance] = {}
    strangers = []
    for path in sorted(audio_files(root), key=lambda path: len(path.parts)):
        if not (match := re.fullmatch(pattern, path.stem, re.IGNORECASE)):
            strangers.append(path.name)
        elif made := utterance(match, str(path)):
            found.setdefault(made.id, made)
    notes = (
        [f"{len(strangers)} audio files are not named like this corpus's and are not used, such as {strangers[0]}"]
        if strangers
        else []
    )
    return Listing(list(found.values()), notes=notes)
