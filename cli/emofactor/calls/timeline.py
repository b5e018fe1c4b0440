"""What is stored of one recording: its segments, with their emotions and speakers."""

from typing import NamedTuple

import numpy as np

from emofactor.util.arrays import Array, Settings, Tree


class Groups(NamedTuple):
    """Groups of a call's segments that sound alike. A speaker may have several: calm and upset, say."""

    embeddings: Array
    channels: Array  # from 1; 0 where all speak on one
    seconds: Array
    levels: Array  # in dB
    talk_over: Array  # the share of its time in which another channel is active


class Timeline(NamedTuple):
    seconds: float
    groups: Groups
    left_out: Array  # (sound, [start, end, channel]): overlaps, and sound that was not taken for speech
    # For each segment:
    spans: Array
    group: Array
    familiarity: Array
    scores: Array  # (segment, emotion), calibrated

    @property
    def lengths(self) -> Array:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def channels(self) -> Array:
        return self.groups.channels[self.group]


def unpacked(settings: Settings, tree: Tree) -> Timeline:
    segments = tree["stretches"].astype(float)
    start, end, group, familiarity = segments.T[:4]
    channels, seconds, levels, talk_over = tree["voices"].T[:4]
    return Timeline(
        seconds=settings["seconds"],
        groups=Groups(tree["voices"][:, 4:], channels.astype(int), seconds, levels, talk_over),
        left_out=tree["left_out"],
        spans=np.column_stack([start, end]),
        group=group.astype(int),
        familiarity=familiarity,
        scores=segments[:, 4:],
    )
