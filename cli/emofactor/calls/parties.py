"""Who speaks in one call.

Each group of segments is the client, a known other speaker such as a carer, or a stranger. Its log odds of being the
client are a prior, from where and how loud it is, and the evidence of its speaker embedding.
"""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from emofactor.calls.timeline import Timeline
from emofactor.inference.same_speaker import Samples, log_ratios, upset_of
from emofactor.util.arrays import Array

SPEAKER_SECONDS = 2.0  # a shorter group is too uncertain to identify anyone
ANSWER_SECONDS = 1.5  # of the other side's speech, before which a channel may be playing a greeting

# Log priors, against that of the client:
STRANGER = -3.5
OTHER_SIDE = -4.0  # its speaker, as an echo that was not removed
OUTBURST = -3.0  # a carer's. On a shared channel, a calm carer is as likely as the client
SECOND_SPEAKER = 4.5  # on a shared channel, times the group's share of the speech
# Added to a stranger's:
BACKGROUND = 6.0  # if the group is faint
GREETING = 6.0  # if it is calm, and silent from the other side's first words on

SURELY = 2.0  # the log likelihood ratio above which two groups are one speaker, whatever their levels
DIALOGUE_CHANGES = 3  # of speaker; an outburst makes two
OUTBURST_SHARES = (0.15, 0.35)  # of the call's speech; between these, upset speech ceases to be an outburst

# Speech is faint if it lies this far below the channel's main speaker. FAINT_DB is enough with a second sign of it.
BACKGROUND_DB = 10.0
FAINT_DB = 6.0
TALK_OVER = 0.25  # a group that overlaps other channels for more of its time is likely a television
OUTBURST_SECONDS = 6.0  # a loud group that is shorter may be an outburst, not the speaker's usual level


class Parties:
    def __init__(self, timeline: Timeline, distress_probabilities: Array) -> None:
        """`distress_probabilities` has one for each segment."""
        self.timeline = timeline
        self.groups = timeline.groups
        lengths = timeline.lengths
        by_group = np.bincount(timeline.group, lengths * distress_probabilities) / np.bincount(timeline.group, lengths)
        self.samples = Samples(self.groups.embeddings, self.groups.seconds, upset_of(by_group))
        self.alike = log_ratios(self.samples, self.samples)  # (group, group)

    @cached_property
    def is_greeting(self) -> Array:
        """A flag for each group. A voicemail's greeting or an announcement ends before the other side speaks."""
        timeline = self.timeline
        last_ends = np.zeros(len(self.groups.seconds))
        np.maximum.at(last_ends, timeline.group, timeline.spans[:, 1])
        flags = np.zeros(len(last_ends), bool)
        for channel in np.unique(self.groups.channels):
            others = np.flatnonzero(timeline.channels != channel)
            answered = others[np.cumsum(timeline.lengths[others]) >= ANSWER_SECONDS]
            if len(answered):
                flags |= (self.groups.channels == channel) & (last_ends < timeline.spans[answered[0], 1])
        return flags & (self.samples.upset < 1)

    def main_group(self, among: Array) -> int:
        """The longest group that is neither a greeting, nor background to the loudest one."""
        groups = self.groups
        if (among & ~self.is_greeting).any():
            among = among & ~self.is_greeting
        long = among & (groups.seconds >= min(SPEAKER_SECONDS, groups.seconds[among].max()))
        loudest = highest(groups.levels, among=long)
        gap_db: Array | float
        if groups.talk_over[among].any() and groups.talk_over[loudest] <= TALK_OVER:
            gap_db = np.where(groups.talk_over > TALK_OVER, FAINT_DB, np.inf)
        elif groups.channels[loudest] and groups.seconds[loudest] > OUTBURST_SECONDS:
            gap_db = BACKGROUND_DB
        else:
            gap_db = np.inf  # level proves nothing: on a shared channel, one speaker may be much louder than the other
        is_background = (groups.levels < groups.levels[loudest] - gap_db) & (self.alike[loudest] < SURELY)
        return highest(groups.seconds, among=among & ~is_background)

    def main_speakers(self) -> list[int]:
        """The main group of each channel. If all speak on one channel, those of up to two speakers."""
        channels = self.groups.channels
        found = [self.main_group(among=channels == channel) for channel in np.unique(channels)]
        if not channels.any():
            others = self.alike[found[0]] < self._second_speaker_prior
            others[found[0]] = False
            if others.any():
                found.append(self.main_group(among=others))
        return [group for group in found if self.groups.seconds[group] >= SPEAKER_SECONDS]

    def is_dialogue(self) -> bool:
        """Whether a second speaker, who is no background, shares the first one's channel: unlike them, or in turns."""
        first, *others = self.main_speakers() or [0]
        if not others:
            return False
        second = others[0]
        in_turn = self.timeline.group[np.isin(self.timeline.group, [first, second])]
        is_background = abs(self.groups.levels[first] - self.groups.levels[second]) > BACKGROUND_DB
        is_unlike = self.alike[first, second] < OUTBURST * self.samples.upset[[first, second]].max()
        takes_turns = np.count_nonzero(np.diff(in_turn)) >= DIALOGUE_CHANGES
        return not is_background and bool(is_unlike or takes_turns)

    def on_channel(self, anchor: int, client: Samples | None) -> Array:
        """Each group's log odds of being the client, who has the channel of `anchor`, a group of theirs, alone."""
        own = self.groups.channels == self.groups.channels[anchor]
        like_client = self._like_client(anchor, client)
        gap_db = np.where(self.groups.talk_over > TALK_OVER, FAINT_DB, BACKGROUND_DB)
        rivals = [self._stranger(anchor, gap_db)]
        if not own.all():
            rivals.append(OTHER_SIDE + self.alike[self.main_group(among=~own)])
        return np.where(own, like_client - logsumexp(rivals, axis=0), -np.inf)

    def on_shared_channel(self, anchor: int, client: Samples, carers: Samples) -> tuple[Array, Array]:
        """Each group's log odds of being the client, and flags for those that are a carer."""
        like_client = self._like_client(anchor, client)
        stranger = self._stranger(anchor, FAINT_DB)
        like_carer = log_ratios(carers, self.samples).max(axis=0, initial=-np.inf)

        # A call has a second speaker. Their group is long, and less like the client than like a carer.
        evidence = like_carer.clip(min=0) - like_client + self._second_speaker_prior
        others = (evidence > 0) & (stranger < 0)
        others[anchor] = False
        if others.any():
            like_carer = np.maximum(like_carer, self.alike[highest(self.groups.seconds * evidence, among=others)])
        carer = like_carer + OUTBURST * self._outburst
        return like_client - np.logaddexp(carer, stranger), carer > np.maximum(like_client, stranger)

    @cached_property
    def _outburst(self) -> Array:
        """From 0 to 1: upset, and short beside the call. Speech that sounds upset throughout is a way of speaking."""
        shares = self.groups.seconds / self.groups.seconds.sum()
        return self.samples.upset * np.interp(shares, OUTBURST_SHARES, (1, 0))

    @cached_property
    def _second_speaker_prior(self) -> Array:
        """In log odds, that a group is not the first speaker's."""
        shares = self.groups.seconds / self.groups.seconds.sum()
        return SECOND_SPEAKER + np.log(shares) + OUTBURST * self._outburst

    def _like_client(self, anchor: int, client: Samples | None) -> Array:
        """By the client's speech in this call, or in their others."""
        if client is None:
            return self.alike[anchor]
        return np.maximum(self.alike[anchor], log_ratios(client, self.samples)[0])

    def _stranger(self, anchor: int, gap_db: Array | float) -> Array:
        """Each group's log prior of being a stranger."""
        is_faint = self.groups.levels < self.groups.levels[anchor] - gap_db
        return STRANGER + BACKGROUND * is_faint + GREETING * self.is_greeting


def highest(values: Array, among: Array) -> int:
    """The flagged group with the highest value."""
    return int(np.where(among, values, -np.inf).argmax())
