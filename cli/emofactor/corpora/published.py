"""What the readers of published corpora share."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from emofactor.data.files import audio_files
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.util.arrays import Settings

LOSSLESS = (".wav", ".flac")  # CREMA-D holds every recording as MP3 too


def read(corpus: Settings, root: Path) -> Listing:
    """`corpus` is an entry of conf/corpora.yaml."""
    listing = import_module(f"emofactor.corpora.{corpus['reader']}").read(root)
    listing.utterances = [u._replace(language=u.language or corpus["language"]) for u in listing.utterances]
    return listing


def by_file_name(root: Path, pattern: str, utterance: Callable[[re.Match[str], str], Utterance | None]) -> Listing:
    """Every file whose name fits, once, however many copies the folder holds. Other audio is named in a note."""
    found: dict[str, Utterance] = {}
    strangers = []
    for path in sorted(audio_files(root), key=lambda path: (path.suffix.lower() not in LOSSLESS, len(path.parts))):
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
