"""A recording, played as live audio while it is decoded for its prediction."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from emofactor.data.audio import Audio
from emofactor.speech.finding import CHUNK_SECONDS, Speech
from emofactor.speech.live import LiveSegments
from emofactor.util.arrays import Array

Row = TypeVar("Row")


class Replay(Generic[Row]):
    """It runs two chunks behind the prediction, which by then knows whether the channels carry different speakers."""

    def __init__(self, audio: Audio, row_of: Callable[[Speech], Row]) -> None:
        stream = audio.stream
        self.known_sides: set[int] = set()
        self._live = LiveSegments(stream.rate, stream.channels, audio.utterance.channel, audio.utterance.start)
        self._row_of = row_of
        self._lag = 2 * CHUNK_SECONDS * stream.rate  # in samples
        self._waiting: deque[Array] = deque()
        self._rows: dict[int, list[Row]] = defaultdict(list)

    def add(self, block: Array) -> None:
        while sum(map(len, self._waiting)) > self._lag:
            self._play_one()
        self._waiting.append(block)

    def finish(self) -> dict[int, list[Row]]:
        """The rows of each side."""
        while self._waiting:
            self._play_one()
        self._keep(self._live.rest())
        return dict(self._rows)

    def _play_one(self) -> None:
        if len(self.known_sides) > 1:
            self._live.keep_apart()
        self._keep(self._live.feed(self._waiting.popleft()))

    def _keep(self, segments: Iterable[Speech]) -> None:
        for segment in segments:
            self._rows[segment.side].append(self._row_of(segment))
