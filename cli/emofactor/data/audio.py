"""The one path from an utterance to its speech. The stages, `predict`, timelines and `adapt` all take it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from emofactor.audio import MAX_RECORDING_HOURS, MAX_UTTERANCE_SECONDS, AudioError
from emofactor.audio.clean import signal_of
from emofactor.audio.decode import check_span, open_stream, read_span, span_blocks
from emofactor.audio.stream import Note, Stream
from emofactor.data.utterance import Utterance
from emofactor.speech.cutting import Cutting
from emofactor.speech.finding import Speech, SpeechDetector, find_speech
from emofactor.util.arrays import Array
from emofactor.util.fingerprint import LENGTH


class Audio:
    """An open utterance, which is decoded once. A short one is kept in memory, and a long one is streamed."""

    def __init__(self, stream: Stream, utterance: Utterance) -> None:
        if stream.seconds > MAX_RECORDING_HOURS * 3600:
            raise AudioError(f"it is longer than the limit of {MAX_RECORDING_HOURS} hours")
        check_span(utterance.start, None, stream.seconds)  # its end is checked against what is really decoded
        self.stream = stream
        self.utterance = utterance
        self.seconds = (stream.seconds if utterance.end is None else utterance.end) - utterance.start
        self.is_short = self.seconds <= MAX_UTTERANCE_SECONDS
        self._streamed = xxh3_128()

    def speech(
        self, detector: SpeechDetector | None, cut: Cutting, watch: Callable[[Array], object] = lambda block: None
    ) -> Iterator[Speech]:
        """Without a detector, all sound between the pauses counts as speech. `watch` is shown each decoded block."""

        def blocks() -> Iterator[Array]:
            for block in [self.samples] if self.is_short else self._stream_blocks():
                watch(block)
                yield block

        return cut(find_speech(blocks(), self.stream.rate, self.utterance.channel, detector, self.utterance.start))

    @cached_property
    def samples(self) -> Array:
        """(sample, channel)"""
        return read_span(self.stream, self.utterance.start, self.utterance.end)

    def signal(self) -> Array:
        """Its channel or the mix, whole but for digital silence."""
        return signal_of(self.samples, self.stream.rate, self.utterance.channel)

    def digest(self) -> str:
        """The same for the same sound in any file. That of a long utterance covers what has been read of it."""
        if not self.is_short:
            return self._streamed.hexdigest()[:LENGTH]
        return xxh3_128_hexdigest(np.ascontiguousarray(self.signal()).data, self.stream.rate)[:LENGTH]

    def _stream_blocks(self) -> Iterator[Array]:
        self._streamed = xxh3_128(seed=self.utterance.channel or 0)
        for block in span_blocks(self.stream, self.utterance.start, self.utterance.end):
            self._streamed.update(np.ascontiguousarray(block).data)
            yield block


@contextmanager
def open_audio(utterance: Utterance, note: Note | None = None) -> Iterator[Audio]:
    """Faults that leave the recording usable go to `note`; by default they are logged. Others raise AudioError."""
    with open_stream(utterance.path, utterance.command_folder, note) as stream:
        yield Audio(stream, utterance)
