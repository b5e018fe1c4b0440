"""Many recordings, scored side by side, and then decided alone or together."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from emofactor.data.audio import Audio
from emofactor.data.utterance import Utterance
from emofactor.inference.deciding import Decider
from emofactor.inference.profile import Profile
from emofactor.inference.recording import Recording, as_utterance, is_file, opened, require_channel
from emofactor.inference.scoring import Side
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.text import tidy
from emofactor.util.workers import in_order

if TYPE_CHECKING:
    from emofactor.inference.model import Model

MAX_NAMED = 5
MISSING = ("nan", "<NA>")  # as numpy and pandas print an empty cell
AHEAD = 16  # so many recordings may be finished while an earlier one is not

Opener = Callable[[Utterance], AbstractContextManager[Audio]]
Found = TypeVar("Found")


@dataclass(frozen=True)
class Reading:
    """How the recordings of a batch are opened."""

    sample_rate: int | None = None  # of those that are arrays
    channel: int | None = None  # from 1
    opener: Opener | None = None  # in place of the usual way

    def __post_init__(self) -> None:
        require_channel(self.channel)

    def open(self, recording: Recording, stop: threading.Event) -> AbstractContextManager[Audio]:
        if self.opener:
            return self.opener(as_utterance(recording, self.channel))
        return opened(recording, None if is_file(recording) else self.sample_rate, self.channel, stop)


AS_GIVEN = Reading()


@dataclass(frozen=True)
class Result:
    utterance: Utterance
    sides: list[Side] = field(default_factory=list)
    error: UserError | None = None  # in place of the sides
    trained_on: bool = False  # this very audio was in the model's training set


def map_audio(
    function: Callable[[Audio], Found], recordings: Iterable[Recording], nj: int, reading: Reading = AS_GIVEN
) -> Generator[Found | UserError, None, None]:
    """What `function` makes of each recording, or the error; in order, on `nj` threads. Closing it ends the threads."""
    stop = threading.Event()  # its own, since a program may run several batches at once

    def attempt(recording: Recording) -> Found | UserError:
        try:
            with reading.open(recording, stop) as audio:
                return function(audio)
        except UserError as error:
            error.__cause__ = error.__context__ = None
            return error.with_traceback(None)  # the frames would keep the audio in memory

    pool = ThreadPoolExecutor(nj)
    try:
        yield from in_order(lambda recording: pool.submit(attempt, recording), recordings, nj + AHEAD)
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C is answered at once, though a thread waits for a pipe


def score_each(
    model: Model,
    recordings: Sequence[Recording],
    nj: int,
    profile: Profile | None = None,
    timeline: bool = False,
    reading: Reading = AS_GIVEN,
    one_side: bool = False,
) -> Generator[Result, None, None]:
    """Fetch the model's networks first, or every recording may report that one is missing."""

    def score(audio: Audio) -> Result:
        sides = model.sides_of(audio, profile, timeline, one_side)
        return Result(audio.utterance, sides, trained_on=model.was_trained_on(audio))

    with closing(map_audio(score, recordings, nj, reading)) as results:
        for recording, found in zip(recordings, results, strict=True):
            yield Result(as_utterance(recording), error=found) if isinstance(found, UserError) else found


def decide_each(decider: Decider, results: Iterable[Result], adaptive: bool) -> Iterator[tuple[Result, list[Array]]]:
    """Each result, with the probabilities of its sides. On Ctrl-C, those that are scored are still decided."""
    if not adaptive:
        for result in results:
            yield result, list(map(decider.of_side, result.sides))
        return
    scored: list[Result] = []
    try:
        scored.extend(results)
        decided = decide(decider, scored, adaptive)
    except KeyboardInterrupt:
        yield from zip(scored, decide(decider, scored, adaptive), strict=True)
        raise
    yield from zip(scored, decided, strict=True)


def decide(decider: Decider, results: Sequence[Result], adaptive: bool) -> list[list[Array]]:
    """For each result, the probabilities of each of its sides."""
    sides = [side for result in results for side in result.sides]
    if adaptive and sides:
        speakers = [_speaker(number, result, side) for number, result in enumerate(results) for side in result.sides]
        found = iter(decider.of_batch(sides, speakers))
    else:
        found = map(decider.of_side, sides)
    return [[next(found) for _ in result.sides] for result in results]


def speaker_names(speakers: Iterable[Hashable] | None, count: int) -> list[str]:
    """One for each of so many recordings; empty where it is None or NaN."""
    if speakers is None:
        return [""] * count
    if isinstance(speakers, str | bytes) or not isinstance(speakers, Iterable):
        raise UserError("speakers is a list, with a name for each recording")
    names = ["" if name is None or str(name) in MISSING else tidy(str(name)) for name in speakers]
    if len(names) != count:
        raise UserError(f"there are {count} recordings and {len(names)} speakers; give a name, or None, for each")
    return names


def require_one_speaker(names: Iterable[str]) -> None:
    speakers = {name.casefold() for name in names} - {""}
    if len(speakers) > 1:
        raise UserError(f"a profile is one speaker's, but the list names {len(speakers)}")


def trained_on_note(results: Sequence[Result]) -> str:
    """Empty if the model was trained on none of them."""
    names = [result.utterance.where for result in results if result.trained_on]
    if len(names) < 2:
        return f"{names[0]} was in the model's training set, so its result is no test of the model" if names else ""
    named = ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else "")
    return f"{len(names)} recordings were in the model's training set, so their results are no test of it: {named}"


def _speaker(number: int, result: Result, side: Side) -> Hashable:
    """A side without a name is a speaker of its own. The two sides of a call are two speakers."""
    return result.utterance.speaker.casefold() or number, side.channel
