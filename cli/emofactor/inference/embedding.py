"""The speech of an open recording, embedded a window or a segment at a time. A recording without speech is an error."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from emofactor.data.audio import Audio
from emofactor.models.kinds_of_sound import SPEECH
from emofactor.speech.cutting import DOUBTFUL, OVERLAP, Cutting, by_length, segments, windows
from emofactor.speech.finding import Speech
from emofactor.speech.pauses import FRAME_RATE
from emofactor.speech.speakers import FIRST_SPEAKER, speaker_marks
from emofactor.system.parts import Embedding
from emofactor.system.system import System
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

SURE_SECONDS = 1.1  # in less sound than this, margins included, the detector can miss a word

Watcher = Callable[[Array], object]  # is shown each decoded block


class NoSpeechError(UserError):
    """The recording, or the chosen channel, holds nothing to score."""


class ChannelsError(UserError):
    """The channels carry different speakers, and none was chosen."""


class Embedded(NamedTuple):
    speech: Speech
    embedding: Embedding
    is_speech: bool = True


def embedded_speech(
    system: System, audio: Audio, cut: Cutting, one_side: bool = False, watch: Watcher = lambda block: None
) -> Iterator[Embedded]:
    """With `one_side`, different speakers on different channels raise ChannelsError."""
    detector = _NotingDetector()
    sides = set()
    for found in _either_opinion(system, audio, cut, detector, watch):
        sides.add(found.speech.side)
        if one_side and len(sides) > 1:
            raise ChannelsError(
                f"{audio.utterance.where}: its channels carry different people;"
                " choose one with --channel (1 is the left)"
            )
        yield found
    if not sides:
        raise NoSpeechError(f"{audio.utterance.where}: {detector.why_nothing(audio)}")


def embedded_sound(system: System, audio: Audio, watch: Watcher) -> Iterator[Embedded]:
    """All sound, in segments. Wherever the detector finds no speech, the encoder gives its second opinion."""
    detector = _NotingDetector()
    any_speech = False

    def with_doubtful(signal: Array, sound: Array) -> Array:
        return np.maximum(detector(signal, sound), DOUBTFUL * sound)

    for speech in audio.speech(with_doubtful, partial(segments, with_overlap=True), watch):
        is_doubtful = speech.marks[0] == DOUBTFUL
        if is_doubtful and len(speech) < SURE_SECONDS * FRAME_RATE:  # a breath or a knock
            continue
        embedding = system.embed(speech.signal)
        is_speech = not is_doubtful or _sounds_like_speech(system, embedding)
        any_speech |= is_speech and speech.marks[0] != OVERLAP
        yield Embedded(speech, embedding, is_speech)
    if not any_speech:
        raise NoSpeechError(f"{audio.utterance.where}: {detector.why_nothing(audio)}")


def embed_whole(system: System, audio: Audio) -> Embedding:
    """All of the speech of one speaker's recording, cut as `predict` cuts it."""
    cut: Cutting = windows
    if system.longest_seconds:
        cut = partial(by_length, longest_seconds=system.longest_seconds, with_segments=False)
    parts = (found.embedding for found in embedded_speech(system, audio, cut, one_side=True))
    return sum(parts, start=next(parts))


class _NotingDetector:
    """The speech detector, which remembers enough to say why it found nothing."""

    def __init__(self) -> None:
        self.most_sound = 0
        self.any_speech = False

    def __call__(self, signal: Array, sound: Array) -> Array:
        marks = speaker_marks(signal, sound)
        self.most_sound = max(self.most_sound, sound.sum() or len(sound))  # a short vowel can be as steady as noise
        self.any_speech |= bool(marks.any())
        return marks

    def why_nothing(self, audio: Audio) -> str:
        seconds = self.most_sound / FRAME_RATE or audio.seconds
        channel = audio.utterance.channel
        if seconds < SURE_SECONDS:
            return f"it is too short ({seconds:.2f} s of sound); give a few words or more"
        if self.any_speech:
            return "each segment of speech in it is too short, or overlaps another"
        if channel is not None and audio.stream.channels > 1:
            return f"no speech was found on channel {channel + 1}, only silence, crosstalk or other sounds"
        return "no speech was found in it, only silence, noise, music or other sounds"


def _either_opinion(
    system: System, audio: Audio, cut: Cutting, detector: _NotingDetector, watch: Watcher
) -> Iterator[Embedded]:
    """The detector misses some soft or short speech, and speech over music. The encoder then hears all of the sound."""
    detected = False
    for speech in audio.speech(detector, cut, watch):
        detected = True
        yield Embedded(speech, system.embed(speech.signal))
    if detected or not system.tells_speech or not audio.is_short:  # a long recording is no longer in memory
        return
    for speech in audio.speech(lambda signal, sound: FIRST_SPEAKER * sound, cut):
        embedding = system.embed(speech.signal)
        if _sounds_like_speech(system, embedding):
            yield Embedded(speech, embedding)


def _sounds_like_speech(system: System, embedding: Embedding) -> bool:
    return system.tells_speech and bool(system.speechness(system.vectors(embedding))[0] > SPEECH)
