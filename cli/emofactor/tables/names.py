"""Find the recording that a table means, even if the table leaves out its extension or its folder."""

import datetime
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
ASTERISK_FOLDER = "/var/spool/asterisk/monitor"


class Finder:
    """Finds the recordings of one table. It lists each folder only once."""

    def __init__(self, table: Path) -> None:
        self.home = table.absolute().parent
        self._listed: dict[str, dict[str, list[str]]] = {}
        self._of_year: dict[int, list[str]] = {}
        self._audio_folders = [
            os.path.join(base, name)
            for base in dict.fromkeys([self.home, self.home.resolve().parent])
            for name in _names_in(base)
            if name.lower() in AUDIO_FOLDERS
        ]

    def find(self, written: str, date: datetime.date | None = None) -> str:
        """The path of the recording. A missing one gets its likeliest path, which validation then reports.

        With a `date`, a bare name is also looked for in YYYY/MM/DD, where telephone systems put their recordings.
        """
        written = DATA_ROOT.sub("", written)
        cleaned = written.strip().strip('"').replace("\\", "/")
        text, is_annotation = ANNOTATION_SUFFIX.subn("", cleaned)
        folder, name = os.path.split(text)
        bases = list(dict.fromkeys([str(self.home), os.getcwd()]))
        stated_folders = [os.path.join(base, os.path.expanduser(folder)) for base in bases]
        if not is_annotation and any(os.path.isfile(os.path.join(place, name)) for place in stated_folders):
            return resolve(written, self.home)

        searches = [stated_folders]
        if is_annotation:
            searches.append(bases)
        if is_annotation or not folder:
            searches.append(self._audio_folders)
        if date and not folder:
            searches += [self._dated(date), self._dated(date - datetime.timedelta(1))]  # a call may span midnight
        for folders in searches:
            found = self._matches(name, folders)
            if len(found) > 1:
                raise UserError(f"'{tidy(text)}' may be {' or '.join(found)}; write the full path")
            if found:
                return resolve(found[0], self.home)
        return resolve(text if is_annotation else written, self.home)

    def _dated(self, date: datetime.date) -> list[str]:
        """A day's folders. Their year's is beside the table, one folder further down, or in Asterisk's own."""
        if date.year not in self._of_year:
            below = [os.path.join(self.home, name) for name in _names_in(self.home) if not is_audio(Path(name))]
            years = (os.path.join(base, str(date.year)) for base in (str(self.home), *below, ASTERISK_FOLDER))
            self._of_year[date.year] = list(filter(os.path.isdir, years))
        return [f"{year}/{date.month:02}/{date.day:02}" for year in self._of_year[date.year]]

    def _matches(self, name: str, folders: list[str]) -> list[str]:
        """The audio files of this name. Links to one file count once."""
        key = label(name)
        paths = [path for folder in folders for path in self._audio(folder).get(key, [])]
        if len(paths) < 2:
            return paths
        return list({os.path.realpath(path): path for path in paths}.values())

    def _audio(self, folder: str) -> dict[str, list[str]]:
        """A folder's audio files by their names, with and without the extension."""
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
