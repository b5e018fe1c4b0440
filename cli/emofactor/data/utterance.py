"""One recording, or one segment of it, with its labels."""

import os
import shlex
from typing import NamedTuple

CLEAN = "clean"
CONDITIONS = ("phone", "noise", "reverb", "gsm", "traffic")
COPIES = (*CONDITIONS, "crop")  # the last is for training only
# Nothing is tuned, so a development set trains too.
TRAINING_SPLITS = ("train", "training", "dev", "devel", "development", "val", "valid", "validation")
SPLIT_NAMES = dict.fromkeys(TRAINING_SPLITS, "train") | dict.fromkeys(("test", "testing"), "test")

DIMENSIONS = "dimensions"  # the target of regression, beside emotion and language

Ratings = tuple[tuple[str, float], ...]  # (dimension, rating), such as ("arousal", 3.5)
Columns = tuple[tuple[str, str], ...]  # (heading, cell), in the table's order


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
    dimensions: Ratings = ()
    # Known once the audio has been surveyed:
    corpus: str = ""
    digest: str = ""  # of the decoded samples
    seconds: float = 0.0
    condition: str = CLEAN
    columns: Columns = ()  # the rest of its row in a table; they only travel with it
    alias: str = ""  # corpus/id, if another corpus of the run has the same id

    @property
    def key(self) -> str:
        """Its name in lists and archives."""
        return (self.alias or self.id) + ("" if self.condition == CLEAN else f"@{self.condition}")

    @property
    def person(self) -> str:
        """Speakers of different corpora are different people."""
        return f"{self.corpus}/{self.speaker}"

    @property
    def where(self) -> str:
        span = "" if self.end is None and not self.start else f" (from {self.start:g} s)"
        return self.path + span

    def under(self, condition: str) -> "Utterance":
        """As `_replace`, in a third of the time: a plan makes such copies for every fold."""
        return tuple.__new__(Utterance, (*self[:_CONDITION], condition, *self[_CONDITION + 1 :]))

    def files(self) -> list[str]:
        """Its file, or the files that its command names."""
        if not self.command_folder:
            return [self.path]
        try:
            words = shlex.split(self.path)
        except ValueError:
            words = self.path.split()
        return [path for word in words if os.path.isfile(path := os.path.join(self.command_folder, word))]


_CONDITION = Utterance._fields.index("condition")
