"""Many recordings, scored side by side, and then decided alone or together."""

import logging
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from functools import partial

from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.inference.deciding import Decider
from emofactor.inference.model import Model
from emofactor.inference.profile import Profile
from emofactor.inference.recording import opened
from emofactor.inference.scoring import Side
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.workers import Workers

MAX_NAMED = 5

Opener = Callable[[Utterance], AbstractContextManager[Audio]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    utterance: Utterance
    sides: list[Side] = field(default_factory=list)
    error: UserError | None = None  # in place of the sides
    trained_on: bool = False  # this very audio was in the model's training set


def score_all(
    model: Model,
    utterances: Sequence[Utterance],
    nj: int,
    profile: Profile | None = None,
    timeline: bool = False,
    opener: Opener = opened,
) -> list[Result]:
    model.fetch(timeline)  # or every recording would report that a network is missing
    with closing(Workers(max(1, min(nj, len(utterances))))) as workers:
        return list(workers.map(partial(_score, model, profile, timeline, opener), utterances, ahead=16))


def decide(decider: Decider, results: Sequence[Result], adaptive: bool) -> list[list[Array]]:
    """For each result, the probabilities of each of its sides."""
    sides = [side for result in results for side in result.sides]
    if adaptive and sides:
        speakers = [_speaker(number, result, side) for number, result in enumerate(results) for side in result.sides]
        found = iter(decider.of_batch(sides, speakers))
    else:
        found = map(decider.of_side, sides)
    return [[next(found) for _ in result.sides] for result in results]


def trained_on_note(results: Sequence[Result]) -> str:
    """Empty if the model was trained on none of them."""
    names = [result.utterance.where for result in results if result.trained_on]
    if len(names) < 2:
        return f"{names[0]} was in the model's training set, so its result is no test of the model" if names else ""
    named = ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else "")
    return f"{len(names)} recordings were in the model's training set, so their results are no test of it: {named}"


def _score(model: Model, profile: Profile | None, timeline: bool, opener: Opener, utterance: Utterance) -> Result:
    try:
        with opener(utterance) as audio:
            return Result(utterance, model.sides_of(audio, profile, timeline), trained_on=model.was_trained_on(audio))
    except UserError as error:
        return Result(utterance, error=error.with_traceback(None))  # its frames would keep the audio in memory


def _speaker(number: int, result: Result, side: Side) -> Hashable:
    """A side without a name is a speaker of its own. The two sides of a call are two speakers."""
    return result.utterance.speaker.casefold() or number, side.channel
