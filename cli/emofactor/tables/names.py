"""The recording that a table means, where it leaves out the extension or the folder."""

import os
import re
from collections import defaultdict
from pathlib import Path

from emofactor.data.files import is_audio, resolve
from emofactor.util.errors import UserError
from emofactor.util.text import label, tidy

ANNOTATION_SUFFIX = re.compile(r"\.(eaf|textgrid)$", re.IGNORECASE)  # ELAN and Praat name their own file
DATA_ROOT = re.compile(r"^\s*(\$?\{data_(root|folder)\}|\$data_(root|folder))[/\\]")  # SpeechBrain's placeholder
AUDIO_FOLDERS = ("audio", "audios", "wav", "wavs", "clips")  # MSP-Podcast has Labels/ beside Audios/


class Finder:
    """For the names of one table. Each folder is listed once."""

    def __init__(self, table: Path) -> None:
        self.home = table.absolute().parent
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._near = [
            os.path.join(base, name)
            for base in dict.fromkeys([self.home, self.home.resolve().parent])
            for name in _names_in(base)
            if name.lower() in AUDIO_FOLDERS
        ]

    def find(self, written: str) -> str:
        """A missing file is returned as it would be, for validation to report."""
        written = DATA_ROOT.sub("", written)
        text, is_annotation = ANNOTATION_SUFFIX.subn("", written.strip().strip('"').replace("\\", "/"))
        folder, name = os.path.split(text)
        bases = [str(self.home), os.getcwd()]
        own = [os.path.join(base, os.path.expanduser(folder)) for base in bases]
        if not is_annotation and any(os.path.isfile(os.path.join(place, name)) for place in own):
            return resolve(written, self.home)
        for places in [own, bases * is_annotation, self._near * bool(is_annotation or not folder)]:
            found = {
                os.path.realpath(path): path for place in places for path in self._audio(place).get(label(name), [])
            }
            if len(found) > 1:
                raise UserError(f"'{tidy(text)}' may be {' or '.join(found.values())}; write the full path")
            if found:
                return resolve(found.popitem()[1], self.home)
        return resolve(text if is_annotation else written, self.home)

    def _audio(self, folder: str) -> dict[str, list[str]]:
        """Its audio files by name, with and without the extension."""
        if folder not in self._listed:
            self._listed[folder] = defaultdict(list)
            for file in filter(is_audio, map(Path, _names_in(folder))):
                for key in (file.name, file.stem):
                    self._listed[folder][label(key)].append(os.path.join(folder, file.name))
        return self._listed[folder]


def _names_in(folder: str | Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []
