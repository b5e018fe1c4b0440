"""Which voices of one call are the client's. Similarities are cosines; levels are in dB."""

import numpy as np

from emofactor.calls.timelines import Voices
from emofactor.inference.voices import unit
from emofactor.util.arrays import Array

PARTY_SECONDS = 2.0  # a shorter voice is too uncertain to tell who is there
OUTBURST_SECONDS = 6.0
SAME, WEAK, UPSET = 0.6, 0.4, 0.25  # the least similarity: of one person; to be found at all; to join one who is found
MARGIN, DOUBTFUL = 0.1, 0.5  # a voice this like the carer's must be more like the client's by the margin
RAISED_DB, RAISED_BONUS = 4.0, 0.2  # a raised voice is unlike its owner's, and it is seldom the carer's
UNRELATED = 0.15  # such as music that the detector let through
FAINT_DB, BACKGROUND_DB = 6.0, 10.0
TALK_OVER = 0.25  # a television does not wait for its turn


def on_channel(voices: Voices, channel: int) -> Array:
    """Flags for the voices of a channel's own speaker: all but its background, and what is nothing like them."""
    own = voices.channels == channel
    if not own.any():
        return own
    main = main_voice(voices, own)
    own &= voices.vectors @ voices.vectors[main] > UNRELATED
    return own & ~_behind(voices, main, np.where(voices.talk_over > TALK_OVER, FAINT_DB, BACKGROUND_DB))


def main_voice(voices: Voices, among: Array) -> int:
    """The longest that is not the background of the loudest."""
    long = among & (voices.seconds >= min(PARTY_SECONDS, voices.seconds[among].max()))
    loudest = int(np.where(long, voices.levels, -np.inf).argmax())
    gap: Array | float = np.inf  # on a shared line, one party may be much the louder
    if voices.talk_over[among].any() and voices.talk_over[loudest] <= TALK_OVER:
        gap = np.where(voices.talk_over > TALK_OVER, FAINT_DB, np.inf)
    elif voices.channels[loudest] and voices.seconds[loudest] > OUTBURST_SECONDS:
        gap = BACKGROUND_DB
    return int(np.where(among & ~_behind(voices, loudest, gap), voices.seconds, 0).argmax())


def parties(voices: Voices) -> list[int]:
    """The main voice of each channel; on one channel, of each of two people."""
    found = [main_voice(voices, voices.channels == channel) for channel in np.unique(voices.channels)]
    if not voices.channels.any() and (others := voices.vectors @ voices.vectors[found[0]] < SAME).any():
        found.append(main_voice(voices, others))
    return [voice for voice in found if voices.seconds[voice] >= PARTY_SECONDS]


def by_voice(voices: Voices, client: Array, carers: list[Array]) -> tuple[Array, float] | None:
    """Flags for the voices of the client, and how like the known voice they are; None if it is not plain."""
    own = voices.vectors @ client
    rival = np.max([np.full(len(own), -1), *(voices.vectors @ carer for carer in carers)], axis=0)
    long = voices.seconds >= PARTY_SECONDS
    if not (possible := long & (own > np.maximum(rival, WEAK))).any():
        return None
    anchor = int(np.where(possible, own, -1).argmax())
    to_anchor = voices.vectors @ voices.vectors[anchor]
    apart = (to_anchor < SAME) | (voices.channels != voices.channels[anchor])
    background = _behind(voices, anchor, FAINT_DB) & (own < SAME)
    if not (carer := long & (rival > np.maximum(own, SAME))).any() and (others := long & apart & ~background).any():
        other = int(np.where(others, own + to_anchor, np.inf).argmin())
        if own[anchor] - own[other] < MARGIN:
            return None
        carer[other] = own[other] < SAME
    if voices.channels[anchor]:
        return on_channel(voices, voices.channels[anchor]), float(own[anchor])
    raised = (voices.levels - voices.levels[[anchor, *np.flatnonzero(carer)]].max()).clip(0, RAISED_DB) / RAISED_DB
    like = np.maximum(own, to_anchor) + RAISED_BONUS * raised
    carer |= ~background & (like < UPSET)
    if carer.any():
        pooled = unit(voices.seconds[carer] @ voices.vectors[carer])
        rival = np.maximum(rival, (voices.vectors @ np.vstack([pooled, voices.vectors[carer]]).T).max(axis=1))
    return (like > np.maximum(rival + MARGIN * (rival > DOUBTFUL), UPSET)) & ~background, float(own[anchor])


def _behind(voices: Voices, front: int, gap: Array | float) -> Array:
    return (voices.levels < voices.levels[front] - gap) & (voices.vectors @ voices.vectors[front] < SAME)
