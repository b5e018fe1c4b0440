"""Finding audio files in folders, and the files that lists name."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from emofactor.audio import SUFFIXES
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_state
from emofactor.util.text import INVISIBLE


def walk(root: Path) -> Iterator[Path]:
    """Every file below `root`, in a fixed order. Links are followed. Hidden files and __MACOSX are left out."""

    def refuse(error: OSError) -> None:
        raise UserError(f"cannot list {error.filename}: {error.strerror}")

    visited = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def audio_files(root: Path) -> list[Path]:
    return [path for path in walk(root) if is_audio(path)]


def passed_over(root: Path) -> list[str]:
    """A note on the files that are not taken for audio, if there are any."""
    counts = Counter(path.suffix.lower() or "without an extension" for path in walk(root) if not is_audio(path))
    kinds = ", ".join(f"{count} {suffix}" for suffix, count in counts.most_common())
    return [f"these files in {root.name} are not named like audio, and are not used: {kinds}"] if counts else []


def resolve(written: str, list_folder: Path) -> str:
    """The file that a list means, looked for from the list's folder and from the current one.

    A missing file gets its likeliest path, which validation then reports.
    """
    if os.path.isabs(written) and os.path.exists(written):
        return _without_dots(written)
    text = written.translate(INVISIBLE).strip().strip('"')
    composed = unicodedata.normalize("NFC", text.replace("\\", "/"))
    decomposed = unicodedata.normalize("NFD", composed)  # as macOS writes accents
    spellings = [os.path.expanduser(name) for name in dict.fromkeys([text, written.strip(), composed, decomposed])]
    home = str(list_folder.absolute())
    bases = dict.fromkeys([home, os.getcwd()])
    for lookup in (_exactly, _in_any_case):
        found = []
        for base in bases:
            matches = (lookup(os.path.join(base, name)) for name in spellings)
            if path := next(filter(None, matches), None):
                found.append(path)
        if len(found) == 2 and found[0] != found[1] and not os.path.samefile(*found):
            raise UserError(f"'{text}' names two different files, {found[0]} and {found[1]}; write the full path")
        if found:
            return _without_dots(found[0])
    return _without_dots(os.path.join(home, os.path.expanduser(composed)))


def _without_dots(path: str) -> str:
    """Resolve '.' and '..' in the folder, as the system does. The file keeps its name, even if it is a link."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder) if ".." in folder else os.path.normpath(folder), name)


def _exactly(path: str) -> str | None:
    return path if os.path.exists(path) else None


def _in_any_case(path: str) -> str | None:
    """Lists made on Windows or macOS need not match the case of the names."""
    if os.path.exists(path):
        return path
    parent, name = os.path.split(path)
    if parent == path:
        return None
    folder = _in_any_case(parent)
    if not folder or not os.path.isdir(folder):
        return None
    matches = _entries(folder, file_state(folder)).get(name.casefold(), [])
    return os.path.join(folder, matches[0]) if len(matches) == 1 else None


@lru_cache(maxsize=256)  # a list may name thousands of missing files in one folder
def _entries(folder: str, state: str) -> dict[str, list[str]]:
    """By their names without case."""
    entries = defaultdict(list)
    for entry in [*os.listdir(folder), "..", "."]:
        entries[entry.casefold()].append(entry)
    return entries
