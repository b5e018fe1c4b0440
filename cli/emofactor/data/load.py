"""An utterance's speech as the stages take it: without the speech detector, so that training needs no network."""

from collections.abc import Hashable

import numpy as np

from emofactor.audio import RATE, AudioError
from emofactor.audio.clean import levelled, resample
from emofactor.audio.decode import array_stream
from emofactor.data.audio import Audio, open_audio
from emofactor.data.utterance import CLEAN, Utterance
from emofactor.speech.cutting import MAX_WINDOW, windows
from emofactor.speech.pauses import HOP
from emofactor.util.arrays import Array
from emofactor.util.cache import Cache
from emofactor.util.fingerprint import fingerprint


def load_windows(utterance: Utterance, seed: int = 0, cache: Cache | None = None, uncut: bool = False) -> list[Array]:
    """A degraded copy goes through the rule for speech again, as a recording made that way would."""
    cache = cache or Cache()

    def decoded() -> list[Array]:
        with open_audio(utterance, note=lambda text: None) as audio:  # the scan of the corpus gave the warnings
            return [_whole(audio)] if uncut else windows_of(audio)

    def degraded() -> list[Array]:
        from emofactor.audio.degrade import degrade

        rng = np.random.default_rng(int(fingerprint(seed, utterance.digest, utterance.condition), 16))
        signal = degrade(np.concatenate(clean), utterance.condition, rng)
        return [levelled(signal)] if uncut else windows_in(signal, RATE)

    key = (clean_key(utterance), "uncut") if uncut else clean_key(utterance)
    clean = cache.get(key, decoded)
    if utterance.condition == CLEAN:
        return clean
    return cache.get((key, utterance.condition, seed), degraded)


def clean_key(utterance: Utterance) -> Hashable:
    """Names its clean windows in a cache."""
    return "windows", utterance.path, utterance.start, utterance.end, utterance.channel, utterance.digest


def windows_in(samples: Array, rate: int, channel: int | None = None) -> list[Array]:
    """Of audio that is in memory."""
    return windows_of(Audio(array_stream(samples, rate), Utterance("", "", "", channel=channel)))


def windows_of(audio: Audio) -> list[Array]:
    """If no speech is found, the whole recording is used."""
    found = list(audio.speech(detector=None, cut=windows))
    if len({window.side for window in found}) > 1:
        raise AudioError(
            "its channels carry different people; list it in a table with a 'channel' column (1 is the left)"
        )
    if found:
        return [window.signal for window in found]
    whole = _whole(audio)
    count = -(-len(whole) // (MAX_WINDOW * HOP))
    return [levelled(part) for part in np.array_split(whole, count)]


def _whole(audio: Audio) -> Array:
    return resample(levelled(audio.signal()), audio.stream.rate)
