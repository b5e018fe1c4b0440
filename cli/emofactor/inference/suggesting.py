"""Which segments of a user's recordings are most worth labelling."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from emofactor.data.utterance import Utterance
from emofactor.inference.embedding import SURE_SECONDS, embed_whole
from emofactor.inference.listening import Pool, listen
from emofactor.inference.model import Model
from emofactor.inference.recording import opened
from emofactor.models import adaptation
from emofactor.util.errors import UserError
from emofactor.util.text import csv_text

PLACE_COLUMNS = ("path", "start", "end", "channel", "speaker")


class Suggestion(NamedTuple):
    segment: Utterance
    guess: str  # the model's


def suggest(model: Model, recordings: list[Utterance], count: int, nj: int) -> list[Suggestion]:
    unlabelled = [u for u in recordings if not u.emotion]
    if not unlabelled:
        raise UserError("every recording has a label already")
    commands = [u.path for u in unlabelled if u.command_folder]
    if commands:
        raise UserError(f"the suggestions are a table of files, and cannot name the command '{commands[0]}'")
    examples = listen(model.system, unlabelled, nj, whole=False).examples
    long = [own for own in examples if (own.utterance.end or 0) - own.utterance.start >= SURE_SECONDS]
    if len(long) >= count:  # nobody can label a syllable
        examples = long
    is_usable = cache(partial(_is_usable_alone, model))
    while True:
        chosen = [examples[row] for row in adaptation.suggest(Pool(examples).scores, count)]
        refused = {own.utterance for own in chosen if not is_usable(own.utterance)}
        if not refused:
            guesses = Pool(chosen).decisions(model.system)
            return [
                Suggestion(own.utterance, model.emotions[guess]) for own, guess in zip(chosen, guesses, strict=True)
            ]
        examples = [own for own in examples if own.utterance not in refused]


def as_csv(suggestions: list[Suggestion]) -> str:
    """A table for `adapt`, once its `emotion` column is filled in."""
    rows = [[*place_of(segment).values(), "", guess] for segment, guess in suggestions]
    return csv_text([[*PLACE_COLUMNS, "emotion", "guess"], *rows])


def place_of(segment: Utterance) -> dict[str, object]:
    """Its cells in the PLACE_COLUMNS."""
    return {
        "path": str(Path(segment.path).absolute()),
        "start": f"{segment.start:.2f}",
        "end": f"{segment.end:.2f}",
        "channel": "" if segment.channel is None else segment.channel + 1,
        "speaker": segment.speaker,
    }


def _is_usable_alone(model: Model, segment: Utterance) -> bool:
    """Its label comes back without the rest of the recording, where the detector may find no speech in it."""
    try:
        with opened(segment) as audio:
            return bool(embed_whole(model.system, audio))
    except UserError:
        return False
