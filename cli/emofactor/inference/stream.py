"""The timeline of live audio."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from emofactor.audio import AudioError
from emofactor.audio.clean import check_channel
from emofactor.audio.decode import array_stream
from emofactor.inference.deciding import Decider
from emofactor.inference.embedding import ChannelsError
from emofactor.inference.recording import as_utterance
from emofactor.inference.scoring import ScoredSegment, Scorer
from emofactor.inference.timeline import HISTORY, History, Segment, persons
from emofactor.speech.finding import Speech
from emofactor.speech.live import LiveSegments
from emofactor.util.errors import BadAudioError, UserError


class Stream:
    """Give it audio as it arrives. A segment comes back within 2 s of audio after its end, and is never revised."""

    def __init__(self, scorer: Scorer, decider: Decider, sample_rate: int, channel: int | None) -> None:
        """`channel` counts from 1."""
        self._scorer = scorer
        self._decider = decider
        self._channel = as_utterance(None, channel).channel
        with _named_errors():
            self._rate = array_stream([0.0], sample_rate).rate
        self._channels = 0  # known from the first samples, as the next is
        self._segments: LiveSegments | None = None
        self._sides: dict[int, _LiveSide] = {}
        self._new_names = (f"speaker{number}" for number in count(1))
        self._is_closed = False

    def feed(self, samples: Any) -> list[Segment]:
        """The segments that are now complete. `samples` is an array of any length, as `predict` takes it."""
        if self._is_closed:
            raise UserError("the stream is closed; model.stream() opens another")
        if hasattr(samples, "__len__") and not len(samples):
            return []
        with _named_errors():
            audio = array_stream(samples, self._rate)
            blocks = list(audio.blocks(0))  # a bad sample refuses them all, and the stream can go on
            segments = self._segments_of(audio.channels)
        return self._rows(segment for block in blocks for segment in segments.feed(block))

    def close(self) -> list[Segment]:
        """The rest."""
        segments = self._segments
        self._segments = None
        self._is_closed = True
        return self._rows(segments.rest()) if segments else []

    def _segments_of(self, channels: int) -> LiveSegments:
        if self._segments is None:
            check_channel(self._channel, channels)
            self._channels = channels
            self._segments = LiveSegments(self._rate, channels, self._channel)
        if channels != self._channels:
            raise AudioError(f"it began with {self._channels} channel(s), and these samples have {channels}")
        return self._segments

    def _rows(self, segments: Iterable[Speech]) -> list[Segment]:
        return [self._side(segment.side).row(self._scorer.timeline_row(segment)) for segment in segments]

    def _side(self, number: int) -> "_LiveSide":
        if number not in self._sides:
            if self._sides and self._decider.is_enrolled:  # a profile is one speaker's
                raise ChannelsError(
                    "the stream: its channels carry different people; choose one with --channel (1 is the left)"
                )
            self._sides[number] = _LiveSide(self._decider, self._new_names)
        return self._sides[number]


class _LiveSide:
    """A side's history, and the names that its rows were given."""

    def __init__(self, decider: Decider, new_names: Iterator[str]) -> None:
        self._decider = decider
        self._history = History(decider)
        self._names: deque[str] = deque(maxlen=HISTORY - 1)  # of the rows before the newest
        self._new_names = new_names

    def row(self, segment: ScoredSegment) -> Segment:
        decided = self._history.add(segment)
        name = self._known_name() or next(self._new_names)
        self._names.append(name)
        return decided.row(self._decider, name)

    def _known_name(self) -> str | None:
        """Of the newest row's speaker. Each name goes to one speaker, and first to whoever has had it the most."""
        who = persons(self._history.rows, self._history.who)
        names: dict[int, str] = {}
        for (person, name), _ in Counter(zip(who[:-1].tolist(), self._names, strict=True)).most_common():
            if name not in names.values():
                names.setdefault(person, name)
        return names.get(who[-1])


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except AudioError as error:
        raise BadAudioError(f"the stream: {error}") from error
