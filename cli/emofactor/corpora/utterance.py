"""One recording, or one segment of it, with its labels."""

import os
import shlex
from typing import NamedTuple

CLEAN = "clean"
# Nothing is tuned, so a development set trains too.
SPLIT_NAMES = dict.fromkeys(("train", "training", "dev", "val", "valid", "validation"), "train") | dict.fromkeys(
    ("test", "testing"), "test"
)


class Utterance(NamedTuple):
    id: str
    path: str  # a file, or a command if `command_folder` is set
    speaker: str
    emotion: str = ""
    language: str = ""
    start: float = 0.0
    end: float | None = None
    channel: int | None = None  # from 0; None mixes the channels
    split: str = ""  # the user's own: train, test, or the name of a fold
    subset: str = ""  # RAVDESS: strong or normal; IEMOCAP: impro or script
    order: str = ""  # sorts a speaker's turns in time
    command_folder: str = ""
    # Known once the audio has been surveyed:
    corpus: str = ""
    digest: str = ""  # of the decoded samples
    seconds: float = 0.0
    condition: str = CLEAN

    @property
    def person(self) -> str:
        """Speakers of different corpora are different people."""
        return f"{self.corpus}/{self.speaker}"

    @property
    def where(self) -> str:
        span = "" if self.end is None and not self.start else f" (from {self.start:g} s)"
        return self.path + span

    def files(self) -> list[str]:
        """Its file, or the files that its command names."""
        if not self.command_folder:
            return [self.path]
        try:
            words = shlex.split(self.path)
        except ValueError:
            words = self.path.split()
        return [path for word in words if os.path.isfile(path := os.path.join(self.command_folder, word))]
