"""The signals that a model scores for one recording."""

from collections.abc import Iterator
from contextlib import contextmanager

from emofactor.audio import MAX_RECORDING_HOURS, MAX_UTTERANCE_SECONDS, AudioError
from emofactor.audio.clean import clean, resample
from emofactor.audio.decode import Stream, check_span, open_stream, read_span
from emofactor.audio.speech import holds_speech, is_leak
from emofactor.audio.stretches import Stretch, speech_in
from emofactor.corpora.utterance import Utterance
from emofactor.errors import UserError

WHOLE_SECONDS = 60  # of sound; anything longer is scored in stretches
NO_SPEECH = "no speech was found in it, only silence, hum, tones or steady noise"
TWO_SIDES = "a profile is one speaker's, and its channels hold different speech; choose one with --channel"


def speech_of(u: Utterance, timeline: bool, one_speaker: bool) -> Iterator[Stretch]:
    """At least one conditioned signal, or an error that names the recording."""
    whole, sides = not timeline and _is_short(u), set()
    with _opened(u) as stream:
        apart = timeline or (one_speaker and u.channel is None)
        for stretch in _whole(u, stream, apart) if whole else speech_in(stream, u.start, u.end, u.channel, apart):
            sides.add(stretch.channel)
            if one_speaker and len(sides) > 1:
                raise AudioError(TWO_SIDES)
            yield stretch
        if not sides:
            raise AudioError(NO_SPEECH)


def _whole(u: Utterance, stream: Stream, one_speaker: bool) -> Iterator[Stretch]:
    samples = read_span(stream, u.start, u.end)
    signal = clean(samples, stream.rate, u.channel)
    if one_speaker and stream.channels > 1:
        own = [side for side in range(stream.channels) if not is_leak(samples, side, stream.rate)]
        if sum(holds_speech(resample(samples[:, side], stream.rate)) for side in own) > 1:
            raise AudioError(TWO_SIDES)
    if holds_speech(signal):
        yield Stretch(u.start, u.start + len(samples) / stream.rate, 0, signal)


def _is_short(u: Utterance) -> bool:
    """By its sound: digital silence does not count, and some files state no length."""
    with _opened(u) as stream:
        end = stream.seconds if u.end is None else u.end
        if end is not None and not WHOLE_SECONDS < end - u.start <= MAX_UTTERANCE_SECONDS:
            return end - u.start <= WHOLE_SECONDS
        seconds = sound = 0.0
        for block in stream.blocks(round(u.start * stream.rate)):
            seconds += len(block) / stream.rate
            sound += (block[1:] != block[:-1]).any(axis=1).sum() / stream.rate
            if sound > WHOLE_SECONDS or seconds > MAX_UTTERANCE_SECONDS:
                return False
            if u.end is not None and u.start + seconds >= u.end:
                break
        return True


@contextmanager
def _opened(u: Utterance) -> Iterator[Stream]:
    try:
        with open_stream(u.path, u.command_folder) as stream:
            if (stream.seconds or 0) > MAX_RECORDING_HOURS * 3600:
                raise AudioError(f"it is longer than the limit of {MAX_RECORDING_HOURS} hours")
            check_span(u.start, u.end, stream.seconds)
            yield stream
    except AudioError as error:
        raise UserError(f"{u.where}: {error}") from error
