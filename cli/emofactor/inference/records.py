"""What `predict` prints of each entry on its command line."""

import logging
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from emofactor.data.listing import Rejected
from emofactor.data.utterance import Utterance
from emofactor.inference import batch
from emofactor.inference.deciding import Decider
from emofactor.inference.inputs import Entry
from emofactor.inference.layout import Layout, Record
from emofactor.inference.model import Model
from emofactor.inference.profile import Profile
from emofactor.inference.recording import opened
from emofactor.inference.timeline import timeline_of
from emofactor.system.classifier import TwoLevels
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import label

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    model: Model
    entries: Sequence[Entry]
    profile: Profile | None = None
    timeline: bool = False
    adaptive: bool = False

    def layout(self) -> Layout:
        """Before anything is scored."""
        decider = self.model.decider(self.profile)
        utterances = self._utterances()
        headings = list(dict.fromkeys(name for entry in self.entries for name, _ in entry.columns))
        fields = {"path"} | {name for utterance in utterances for name in _place(utterance)}
        if decider.emotions:
            fields.add("emotion")
        if decider.system.familiarity:
            fields.add("familiarity")
        if self.timeline:
            fields |= {"start", "end", "channel", "speaker"}
        if not self.timeline and isinstance(decider.system.classifier, TwoLevels):
            fields.add("language")
        if not self.timeline and decider.axes:
            fields.add("emotion_factors")
        # A table's own channel column is renamed only if ours may be needed.
        may_have_sides = "channel" not in fields and (
            "channel" not in map(label, headings) or any(map(_may_have_sides, utterances))
        )
        return Layout(fields, decider.emotions, decider.dimensions, headings, may_have_sides)

    def records(self, nj: int) -> Generator[list[Record], None, None]:
        """For each entry in turn, once it is done: a record for each channel or segment, or one with the error."""
        decider = self.model.decider(self.profile)
        results = batch.score_each(self.model, self._utterances(), nj, self.profile, self.timeline)
        trained_on = []
        try:
            decided = batch.decide_each(decider, results, self.adaptive)
            for entry in self.entries:
                if isinstance(entry, Rejected):
                    yield [{"path": entry.path, "columns": entry.columns} | error_fields(UserError(entry.error))]
                    continue
                result, probabilities = next(decided)
                if result.trained_on:
                    trained_on.append(batch.Result(result.utterance, trained_on=True))
                yield [_place(entry) | _stated(own) for own in self._fields(decider, result, probabilities)]
        finally:
            results.close()
            if trained_on:
                log.warning("%s", batch.trained_on_note(trained_on))

    def _utterances(self) -> list[Utterance]:
        return [entry for entry in self.entries if isinstance(entry, Utterance)]

    def _fields(self, decider: Decider, result: batch.Result, probabilities: list[Array]) -> Iterable[Record]:
        if result.error:
            return [error_fields(result.error)]
        if self.timeline:
            return map(vars, timeline_of(decider, result.sides, probabilities, self.adaptive))
        sides = zip(result.sides, probabilities, strict=True)
        return [vars(decider.prediction(side, own)) | {"channel": side.channel} for side, own in sides]


def error_fields(error: UserError) -> Record:
    return {"error": str(error), "code": error.code}


def _may_have_sides(utterance: Utterance) -> bool:
    if utterance.command_folder or not os.path.isfile(utterance.path):  # a pipe can be read only once
        return bool(utterance.command_folder) or os.path.exists(utterance.path)
    with suppress(UserError), opened(utterance) as audio:
        return audio.stream.channels > 1
    return False


def _place(utterance: Utterance) -> Record:
    place = {
        "path": utterance.path,
        "start": utterance.start if utterance.start or utterance.end else None,
        "end": utterance.end,
        "channel": None if utterance.channel is None else utterance.channel + 1,
        "columns": utterance.columns,
    }
    return _stated(place)


def _stated(fields: Record) -> Record:
    return {name: value for name, value in fields.items() if value is not None}
