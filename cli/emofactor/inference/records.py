"""What `predict` prints of each entry on its command line."""

import logging
from dataclasses import asdict

from emofactor.data.listing import Rejected
from emofactor.data.utterance import Utterance
from emofactor.inference import batch
from emofactor.inference.deciding import Decider
from emofactor.inference.inputs import Entry
from emofactor.inference.model import Model
from emofactor.inference.output import Record
from emofactor.inference.profile import Profile
from emofactor.inference.timeline import timeline_of
from emofactor.util.arrays import Array

log = logging.getLogger(__name__)


def records_of(
    model: Model, entries: list[Entry], profile: Profile | None, timeline: bool, adaptive: bool, nj: int
) -> list[list[Record]]:
    """For each entry, a record for each channel or segment; or one with the error."""
    utterances = [entry for entry in entries if isinstance(entry, Utterance)]
    results = batch.score_all(model, utterances, nj, profile, timeline)
    note = batch.trained_on_note(results)
    if note:
        log.warning("%s", note)
    decider = model.decider(profile)
    decided = zip(results, batch.decide(decider, results, adaptive), strict=True)
    records = (_records(decider, result, probabilities, timeline, adaptive) for result, probabilities in decided)
    return [[asdict(entry)] if isinstance(entry, Rejected) else next(records) for entry in entries]


def _records(
    decider: Decider, result: batch.Result, probabilities: list[Array], timeline: bool, adaptive: bool
) -> list[Record]:
    if result.error:
        fields: list[Record] = [{"error": str(result.error)}]
    elif timeline:
        fields = [asdict(segment) for segment in timeline_of(decider, result.sides, probabilities, adaptive)]
    else:
        sides = zip(result.sides, probabilities, strict=True)
        fields = [asdict(decider.prediction(side, own)) | {"channel": side.channel} for side, own in sides]
    return [_place(result.utterance) | _stated(own) for own in fields]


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
