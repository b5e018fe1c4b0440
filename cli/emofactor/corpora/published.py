"""What the readers of published corpora share."""

import filecmp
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


def by_file_name(root: Path, pattern: str, parse: Callable[[re.Match[str], str], Utterance | None]) -> Listing:
    """List the files whose names fit the pattern. Of several copies, the lossless one nearest to `root` is used."""

    def preference(path: Path) -> tuple[bool, int]:
        return path.suffix.lower() not in LOSSLESS, len(path.parts)

    found: dict[str, Utterance] = {}
    unused = []
    namesakes = []
    for path in sorted(audio_files(root), key=preference):
        name = re.fullmatch(pattern, path.stem, re.IGNORECASE)
        if not name:
            unused.append(path.name)
        elif utterance := parse(name, str(path)):
            used = Path(found.setdefault(utterance.id, utterance).path)
            if used != path and used.suffix == path.suffix and not filecmp.cmp(used, path, shallow=False):
                namesakes.append(f"{path} (beside {used})")
    listing = Listing(list(found.values()))
    if unused:
        listing.notes.append(
            f"{len(unused)} audio files are not named like this corpus's and are not used, such as {unused[0]}"
        )
    if namesakes:
        listing.notes.append(
            f"{len(namesakes)} audio files have another's name but other content, and are not used,"
            f" such as {namesakes[0]}"
        )
    return listing
