"""An utterance's audio, as its front ends hear it."""

import numpy as np

from emofactor.arrays import Array
from emofactor.audio.clean import clean
from emofactor.audio.decode import open_stream, read_span
from emofactor.corpora.utterance import CLEAN, Utterance
from emofactor.store.fingerprint import fingerprint


def samples_of(utterance: Utterance) -> tuple[Array, int]:
    with open_stream(utterance.path, utterance.command_folder) as stream:
        return read_span(stream, utterance.start, utterance.end), stream.rate


def heard(utterance: Utterance, seed: int) -> Array:
    signal = clean(*samples_of(utterance), utterance.channel)
    if utterance.condition == CLEAN:
        return signal
    from emofactor.audio.degrade import degrade

    rng = np.random.default_rng(int(fingerprint(seed, utterance.digest, utterance.condition), 16))
    return degrade(signal, utterance.condition, rng)
