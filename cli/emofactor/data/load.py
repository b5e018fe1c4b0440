"""An utterance's audio, as its front ends take it."""

import numpy as np

from emofactor.audio import RATE, AudioError
from emofactor.audio.clean import levelled, resample, signal_of
from emofactor.audio.decode import open_stream, read_span
from emofactor.data.utterance import CLEAN, Utterance
from emofactor.speech.channels import SeveralVoicesError
from emofactor.speech.finding import MAX_PIECE, pieces, speech_in
from emofactor.speech.pauses import HOP
from emofactor.util.arrays import Array
from emofactor.util.fingerprint import fingerprint
from emofactor.util.memo import remembered


def samples_of(utterance: Utterance) -> tuple[Array, int]:
    """Without warnings: the scan of the corpus has given them."""
    with open_stream(utterance.path, utterance.command_folder, lambda note: None) as stream:
        return read_span(stream, utterance.start, utterance.end), stream.rate


def clean_pieces(utterance: Utterance, decoded: tuple[Array, int] | None = None) -> list[Array]:
    """The jobs of a batch decode a recording once."""
    place = utterance.path, utterance.start, utterance.end, utterance.channel
    return remembered(place, lambda: pieces_in(*(decoded or samples_of(utterance)), utterance.channel))


def pieces_of(utterance: Utterance, seed: int) -> list[Array]:
    """Its conditioned speech. A degraded copy goes through the rule again, as a recording made that way would."""
    if utterance.condition == CLEAN:
        return clean_pieces(utterance)

    def degraded() -> list[Array]:
        from emofactor.audio.degrade import degrade

        rng = np.random.default_rng(int(fingerprint(seed, utterance.digest, utterance.condition), 16))
        return pieces_in(degrade(np.concatenate(clean_pieces(utterance)), utterance.condition, rng)[:, None], RATE)

    return remembered((utterance, seed), degraded)


def pieces_in(samples: Array, rate: int, channel: int | None = None) -> list[Array]:
    """A corpus vouches for its recordings: one in which nothing rises above the noise is taken whole."""
    try:
        found = [piece.signal for piece in pieces(speech_in([samples], rate, channel))]
    except SeveralVoicesError as error:
        raise AudioError(f"{error}; list it in a table with a 'channel' column (1 is the left)") from error
    if found:
        return found
    whole = resample(levelled(signal_of(samples, rate, channel)), rate)
    return [levelled(part) for part in np.array_split(whole, -(-len(whole) // (MAX_PIECE * HOP)))]
