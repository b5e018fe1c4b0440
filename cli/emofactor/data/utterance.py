"""An utterance: a recording or a span of it, with its labels."""

import os
import re
import shlex
from typing import NamedTuple

CLEAN = "clean"
CONDITIONS = ("phone", "noise", "reverb", "gsm", "traffic")  # ways to degrade speech
COPIES = (*CONDITIONS, "crop", "speed", "channel", "warped")  # the last four only train, and are never tested
# No setting is tuned on a development set, so it joins the training set.
TRAINING_SPLITS = ("train", "training", "dev", "devel", "development", "val", "valid", "validation")
SPLIT_NAMES = dict.fromkeys(TRAINING_SPLITS, "train") | dict.fromkeys(("test", "testing"), "test")

SPEED_PREFIX = re.compile(r"(?<![A-Za-z0-9])sp([0-9]\.[0-9]+)-")  # Kaldi's, of ids and speakers: sp0.9-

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
    order: str = ""  # sorts a speaker's utterances in time: the dialogue, a space, and the place in it
    command_folder: str = ""  # where the command of a wav.scp runs
    dimensions: Ratings = ()
    # Known once the audio has been scanned:
    corpus: str = ""
    digest: str = ""  # of the decoded samples
    seconds: float = 0.0
    condition: str = CLEAN
    columns: Columns = ()  # the other cells of its row in a table; they are copied to the results
    alias: str = ""  # corpus/id, if another corpus of the run has the same id
    original: str = ""  # the id of the recording that it is a copy of, at another speed or with noise

    @property
    def key(self) -> str:
        """Its name in lists and archives."""
        return (self.alias or self.id) + ("" if self.condition == CLEAN else f"@{self.condition}")

    @property
    def speaker_id(self) -> str:
        """corpus/speaker, because two corpora may give one name to different speakers."""
        return f"{self.corpus}/{self.speaker}"

    @property
    def speed(self) -> str:
        """As its id gives it, such as '0.9'; empty at the recording's own speed."""
        prefix = SPEED_PREFIX.search(self.id)
        return prefix[1] if prefix and float(prefix[1]) != 1 else ""

    @property
    def dialogue(self) -> str:
        return self.order.rpartition(" ")[0]

    @property
    def where(self) -> str:
        """Its path and start, for a message."""
        span = "" if self.end is None and not self.start else f" (from {self.start:g} s)"
        return self.path + span

    def under(self, condition: str) -> "Utterance":
        """A copy with this condition. It is three times as fast as `_replace`, and a plan makes one for every fold."""
        return tuple.__new__(Utterance, (*self[:_CONDITION], condition, *self[_CONDITION + 1 :]))

    def files(self) -> list[str]:
        """Its file, or the files that its command names."""
        if not self.command_folder:
            return [self.path]
        try:
            words = shlex.split(self.path)
        except ValueError:
            words = self.path.split()
        paths = (os.path.join(self.command_folder, word) for word in words)
        return list(filter(os.path.isfile, paths))


_CONDITION = Utterance._fields.index("condition")
