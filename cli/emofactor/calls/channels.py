"""Whether the channel that the table names holds the client, by their other calls and by those of other clients.

Three accounts of a call compete: the table is right, the channels are swapped, or someone else is on the line.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from emofactor.calls.parties import SPEAKER_SECONDS, Parties, highest
from emofactor.inference.same_speaker import Samples, log_ratios
from emofactor.inference.speaker_embedding import unit
from emofactor.util.arrays import Array

WRONG = -4.0  # the log prior of each account in which the table is wrong
LATEST_CALLS = 100  # of each client tell how they sound
UPSET_WEIGHT = 0.1  # of upset speech in that
PROFILE_SECONDS = 30.0

# A speaker is a carer if so many other clients' latest calls have them, with this evidence.
CARERS_CLIENTS = 2
SHARED = 5.0
COMPARED_CLIENTS = 200  # those who called last
COMPARED_CALLS = 2  # of each client
BLOCK = 512  # calls that are compared with those at once

GREETING = "only a greeting or an announcement was found: the client's channel is silent once the other side speaks"
SWAPPED = (
    "the channels seem swapped: the voice on channel {channel} is not the one in this client's other calls,"
    " and that on the other side is"
)
CARER = (
    "the channel seems wrong: the voice on channel {channel} is in other clients' calls too, as a carer's is,"
    " and that on the other side is not"
)
STRANGER = (
    "the voice on the client's channel is not the one in their other calls or profile:"
    " someone else, or a recording, may have answered"
)


class Side(NamedTuple):
    """The channel of one call that is said to be the client's."""

    client: str
    parties: Parties
    own: Array  # a flag for each of the call's groups
    anonymous: bool  # so it may be any client

    @property
    def near(self) -> Samples:
        return self.parties.samples.take([self.parties.main_group(among=self.own)])

    @property
    def far(self) -> Samples:
        """The other side's speaker, if there is one."""
        return self.parties.samples.take([] if self.own.all() else [self.parties.main_group(among=~self.own)])

    @property
    def channel(self) -> int:
        return int(self.parties.groups.channels[self.own][0])


class Verified(NamedTuple):
    anchor: int  # the group that is most surely the client's
    client: Samples | None  # how they sound in other calls


def verify(sides: list[Side], profiles: dict[str, list[Array]]) -> list[Verified | str]:
    """For each, the client's speech, or why it is not there. `sides` are in the order of their dates."""
    near = [side.near for side in sides]
    far = [side.far for side in sides]
    verdicts: dict[int, Verified | str] = {}
    for row in _with_a_carer_near(sides, near, far):
        verdicts[row] = CARER.format(channel=sides[row].channel)
    by_client = defaultdict(list)
    for row, side in enumerate(sides):
        if side.parties.is_greeting[side.own].all():
            verdicts[row] = GREETING
        elif row not in verdicts:
            by_client[side.client].append(row)

    for name, rows in by_client.items():
        history = _History({row: near[row] for row in rows}, far, profiles.get(name, []))
        for row in rows:
            verdicts[row] = _verdict(sides[row], far[row], *history.without(row))
    return [verdicts[row] for row in range(len(sides))]


class _History:
    """One client's calls, and those of them that agree on who the client is."""

    def __init__(self, near: dict[int, Samples], far: list[Samples], profiles: list[Array]) -> None:
        latest = list(near)[-LATEST_CALLS:]
        enrolled = [Samples(one[None], np.array([PROFILE_SECONDS]), np.zeros(1)) for one in profiles]
        self.rows = np.array([-1] * len(enrolled) + latest)
        self.near = Samples.joined([*enrolled, *(near[row] for row in latest)])
        self.far = Samples.joined([far[row] for row in latest])
        self.far_rows = np.array([row for row in latest if len(far[row].seconds)], int)

        alike = log_ratios(self.near, self.near)
        self.is_long = self.near.seconds >= SPEAKER_SECONDS
        most_usual = 0 if enrolled else (expit(alike) @ self.is_long).argmax()
        self.agrees = self.is_long & (alike[most_usual] > WRONG)

    def without(self, row: int) -> tuple[Samples | None, Samples]:
        """The client and their carers, as the other calls have them."""
        others = self.agrees & (self.rows != row)
        if not others.any():  # of two calls that disagree, either may be the wrong one
            others = self.is_long & (self.rows != row)
        carers = self.far.take(np.isin(self.far_rows, self.rows[others]))
        return (pooled(self.near.take(others)) if others.any() else None), carers


def pooled(samples: Samples) -> Samples:
    """One speaker's samples as one, in which their calm speech counts most."""
    weights = np.sqrt(samples.seconds) * np.interp(samples.upset, (0, 1), (1, UPSET_WEIGHT))
    upset = np.average(samples.upset, weights=weights)
    return Samples(unit(weights @ samples.embeddings)[None], samples.seconds.sum(keepdims=True), np.array([upset]))


def _verdict(side: Side, far: Samples, client: Samples | None, carers: Samples) -> Verified | str:
    parties = side.parties
    main = parties.main_group(among=side.own)
    if client is None:
        return Verified(main, None)
    like_client = log_ratios(client, parties.samples)[0]
    candidates = side.own & ~parties.is_greeting & (parties.groups.seconds >= SPEAKER_SECONDS)
    best = highest(like_client, among=candidates) if candidates.any() else main
    anchor = best if like_client[best] > max(like_client[main], 0) and like_client[main] < SHARED else main

    def like_carer(samples: Samples) -> float:
        """A new carer is possible, so being unlike the known ones says nothing."""
        return float(log_ratios(carers, samples).max(initial=0))

    right = like_client[anchor] + like_carer(far)
    stranger = WRONG + like_carer(far)
    swapped = WRONG + log_ratios(client, far).max(initial=-np.inf) + like_carer(parties.samples.take([anchor]))
    if right >= max(stranger, swapped):
        return Verified(anchor, client)
    return SWAPPED.format(channel=side.channel) if swapped > stranger else STRANGER


def _with_a_carer_near(sides: list[Side], near: list[Samples], far: list[Samples]) -> list[int]:
    """The rows whose near speaker is in other clients' calls, and whose far speaker is not."""
    latest: dict[str, list[int]] = defaultdict(list)
    for row, side in enumerate(sides):
        if not side.anonymous:
            latest[side.client].append(row)
    latest = dict(sorted(latest.items(), key=lambda item: item[1][-1])[-COMPARED_CLIENTS:])
    if len(latest) <= CARERS_CLIENTS:
        return []
    by_client = [
        Samples.joined([speaker[row] for row in rows[-COMPARED_CALLS:] for speaker in (near, far)])
        for rows in latest.values()
    ]
    everyone = Samples.joined(by_client)
    starts = np.cumsum([0, *(len(own.seconds) for own in by_client[:-1])])
    names = np.array(list(latest))

    def sharedness(speakers: list[Samples], rows: list[int]) -> Array:
        alike = log_ratios(Samples.joined([speakers[row] for row in rows]), everyone)
        alike = np.maximum.reduceat(alike, starts, axis=1)  # (row, client)
        alike[np.array([sides[row].client for row in rows])[:, None] == names] = -np.inf
        return np.partition(alike, -CARERS_CLIENTS, axis=1)[:, -CARERS_CLIENTS]

    two_sided = [row for row in range(len(sides)) if len(far[row].seconds)]
    found = []
    for start in range(0, len(two_sided), BLOCK):
        rows = two_sided[start : start + BLOCK]
        is_wrong = (sharedness(near, rows) > SHARED) & (sharedness(far, rows) < 0)
        found += np.compress(is_wrong, rows).tolist()
    return found
