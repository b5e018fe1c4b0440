"""Which speech of one call is the client's.

A call's segments come in groups that sound alike, and one speaker may have several groups: calm and upset, say.
Similarities are cosines of speaker embeddings, and levels are in dB.
"""

from typing import NamedTuple

import numpy as np

from emofactor.calls.timeline import Groups
from emofactor.inference.speaker_embedding import unit
from emofactor.util.arrays import Array

SPEAKER_SECONDS = 2.0  # a shorter group is too uncertain to identify anyone
OUTBURST_SECONDS = 6.0  # a loud group that is shorter may be an outburst, not the speaker's usual level

# Similarities.
SAME = 0.6  # above this, two groups are one speaker
DOUBTFUL = 0.5  # a group this like a carer must be more like the client by MARGIN
WEAK = 0.4  # the least at which the client is found
UPSET = 0.25  # the least at which another group joins the client
UNRELATED = 0.15  # below this is music, or other sound that the detector let through
MARGIN = 0.1

# Raised speech sounds unlike its speaker, and is seldom the carer's. It gets a bonus, which is full at RAISED_DB.
RAISED_DB = 4.0
RAISED_BONUS = 0.2

# Another speaker is background if they are this much fainter. FAINT_DB is enough if there is a second sign of it.
BACKGROUND_DB = 10.0
FAINT_DB = 6.0
TALK_OVER = 0.25  # a group that overlaps other channels for more of its time is likely a television


class Match(NamedTuple):
    groups: Array  # a flag for each of the call's groups
    similarity: float  # of the best one to the client's known embedding


def on_channel(groups: Groups, channel: int) -> Array:
    """Flag the groups of a channel's speaker: all on that channel, except background and unrelated sound."""
    own = groups.channels == channel
    if not own.any():
        return own
    main = _main_group(groups, among=own)
    related = _similarity(groups, main) > UNRELATED
    gap_db = np.where(groups.talk_over > TALK_OVER, FAINT_DB, BACKGROUND_DB)
    return own & related & ~_is_background(groups, main, gap_db)


def main_speakers(groups: Groups) -> list[int]:
    """The main group of each channel. If all speak on one channel, those of up to two speakers."""
    found = [_main_group(groups, among=groups.channels == channel) for channel in np.unique(groups.channels)]
    if not groups.channels.any():
        others = _similarity(groups, found[0]) < SAME
        if others.any():
            found.append(_main_group(groups, among=others))
    return [group for group in found if groups.seconds[group] >= SPEAKER_SECONDS]


def by_embedding(groups: Groups, client: Array, carers: list[Array]) -> Match | None:
    """Find the client's groups from the known embeddings of the client and their carers. None if it is unclear."""
    to_client = groups.vectors @ client
    to_carers = np.full(len(to_client), -1.0)
    for carer in carers:
        to_carers = np.maximum(to_carers, groups.vectors @ carer)

    # The anchor is the group that is most surely the client's.
    long = groups.seconds >= SPEAKER_SECONDS
    candidates = long & (to_client > np.maximum(to_carers, WEAK))
    if not candidates.any():
        return None
    anchor = _highest(to_client, among=candidates)
    to_anchor = _similarity(groups, anchor)
    background = _is_background(groups, anchor, FAINT_DB) & (to_client < SAME)

    # The carer is a known one, or else the other speaker who is least like the client.
    is_carer = long & (to_carers > np.maximum(to_client, SAME))
    other_speaker = (to_anchor < SAME) | (groups.channels != groups.channels[anchor])
    others = long & other_speaker & ~background
    if not is_carer.any() and others.any():
        other = _highest(-(to_client + to_anchor), among=others)
        if to_client[anchor] - to_client[other] < MARGIN:
            return None
        is_carer[other] = to_client[other] < SAME

    similarity = float(to_client[anchor])
    if groups.channels[anchor]:
        return Match(on_channel(groups, groups.channels[anchor]), similarity)

    # On a shared channel, a group is the client's if it is more like them than like the carer.
    usual_db = groups.levels[[anchor, *np.flatnonzero(is_carer)]].max()
    raised = (groups.levels - usual_db).clip(0, RAISED_DB) / RAISED_DB
    like_client = np.maximum(to_client, to_anchor) + RAISED_BONUS * raised
    is_carer |= ~background & (like_client < UPSET)
    if is_carer.any():
        to_carers = np.maximum(to_carers, _best_similarity(groups, among=is_carer))
    needed = np.where(to_carers > DOUBTFUL, to_carers + MARGIN, to_carers).clip(min=UPSET)
    return Match((like_client > needed) & ~background, similarity)


def _main_group(groups: Groups, among: Array) -> int:
    """The longest group that is not background to the loudest one."""
    long = among & (groups.seconds >= min(SPEAKER_SECONDS, groups.seconds[among].max()))
    loudest = _highest(groups.levels, among=long)
    gap_db: Array | float
    if groups.talk_over[among].any() and groups.talk_over[loudest] <= TALK_OVER:
        gap_db = np.where(groups.talk_over > TALK_OVER, FAINT_DB, np.inf)
    elif groups.channels[loudest] and groups.seconds[loudest] > OUTBURST_SECONDS:
        gap_db = BACKGROUND_DB
    else:
        gap_db = np.inf  # level proves nothing: on a shared channel, one speaker may be much louder than the other
    return _highest(groups.seconds, among=among & ~_is_background(groups, loudest, gap_db))


def _is_background(groups: Groups, front: int, gap_db: Array | float) -> Array:
    """Flag the groups of other speakers that are fainter than `front` by more than the gap."""
    fainter = groups.levels < groups.levels[front] - gap_db
    return fainter & (_similarity(groups, front) < SAME)


def _similarity(groups: Groups, group: int) -> Array:
    return groups.vectors @ groups.vectors[group]


def _best_similarity(groups: Groups, among: Array) -> Array:
    """Each group's highest similarity to one of these groups, or to their mean."""
    mean = unit(groups.seconds[among] @ groups.vectors[among])
    targets = np.vstack([mean, groups.vectors[among]])
    return (groups.vectors @ targets.T).max(axis=1)


def _highest(values: Array, among: Array) -> int:
    return int(np.where(among, values, -np.inf).argmax())
