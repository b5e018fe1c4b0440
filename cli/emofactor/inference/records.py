"""What `predict` prints of each entry on its command line."""

import logging
from dataclasses import asdict

from emofactor.data.listing import Rejected
from emofactor.data.utterance import Utterance
from emofactor.inference.model import Model
from emofactor.inference.output import Record
from emofactor.inference.profile import Profile
from emofactor.inference.recording import opened
from emofactor.util.errors import UserError

log = logging.getLogger(__name__)


def records_of(model: Model, profile: Profile | None, timeline: bool, entry: Utterance | Rejected) -> list[Record]:
    """One for each channel or segment; or one with the error."""
    if isinstance(entry, Rejected):
        return [asdict(entry)]
    try:
        with opened(entry) as audio:
            if timeline:
                results = [asdict(segment) for segment in model.timeline_of(audio, profile)]
            else:
                predictions = model.predictions_of(audio, profile)
                results = [asdict(found) | {"channel": channel} for channel, found in predictions.items()]
            if model.was_trained_on(audio):
                log.warning("%s was in the model's training set, so its result is no test of the model", entry.where)
    except UserError as error:
        results = [{"error": str(error)}]
    return [_place(entry) | _stated(result) for result in results]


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
