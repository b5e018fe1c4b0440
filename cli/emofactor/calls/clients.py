"""Find the client's segments in each call: by its channel, by a profile, or as the speaker who recurs."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emofactor.calls import channels
from emofactor.calls.channels import Side, Verified
from emofactor.calls.listing import Call
from emofactor.calls.parties import SPEAKER_SECONDS, Parties, highest
from emofactor.calls.recurrence import Appearance, Client, identify
from emofactor.inference.same_speaker import Samples, log_ratios
from emofactor.util.arrays import Array

LATEST_RECORDINGS = 100  # of each client are used to identify them
KNOWN_SECONDS = 20.0  # what a speaker's embedding from several calls counts as
# Log likelihood ratios of a group to the client's embedding:
ABSENT = -3.0  # if no group has more, the client is not in the call
CLEAR = 2.0  # with less, the match is weak

UNKNOWN_CLIENT = (
    "cannot tell which speaker is the client: no one speaker recurs in their calls and in no other client's;"
    " give a channel or a profile, or wait for more calls"
)
ABSENT_CLIENT = "cannot tell which speaker is the client: no one in this call clearly sounds like them"


class Found(NamedTuple):
    log_odds: Array  # that each of the call's groups is the client
    may_be_client: Array  # a flag for each group that is not known to be someone else
    channel: int  # 0 where all speak on one
    how: str


def find(calls: list[tuple[Call, Parties]], profile_embedding: Callable[[str], Array]) -> list[Found | str]:
    """For each call, the client's speech, or why it was not found. `calls` are in the order of their dates."""
    profiles: dict[str, list[Array]] = defaultdict(list)
    for name, profile in sorted({(call.client, call.profile) for call, _ in calls if call.profile}):
        profiles[name].append(profile_embedding(profile))
    distinct = {_key(call): (call, parties) for call, parties in calls}  # copies of a recording count once
    sides = {key: side for key, (call, parties) in distinct.items() if (side := _side(call, parties))}
    verdicts = dict(zip(sides, channels.verify(list(sides.values()), profiles), strict=True))

    clients: dict[str, Client] = defaultdict(Client)
    usable = defaultdict(list)  # a call with a channel is of use too: it shows who the carers are
    for key, (call, parties) in distinct.items():
        verdict = verdicts.get(key)
        if isinstance(verdict, Verified):
            clients[call.client].known.append(parties.groups.embeddings[verdict.anchor])
        if not isinstance(verdict, str):
            usable[call.client].append(parties)
    if len(verdicts) < len(distinct):  # some call has no channel
        for name, own in usable.items():
            clients[name].known = clients[name].known[-LATEST_RECORDINGS:] + profiles[name]
            clients[name].appearances = _appearances(own[-LATEST_RECORDINGS:])
    identify(list(clients.values()))

    # Where nothing else tells, the side on which the telephone system records this party does.
    likely = {
        key: Side(call.client, parties, parties.groups.channels == call.likely_channel, call.anonymous)
        for key, (call, parties) in distinct.items()
        if key not in sides and clients[call.client].embedding is None and call.likely_channel in _sides_of(parties)
    }
    verdicts |= zip(likely, channels.verify(list(likely.values()), profiles), strict=True)
    sides |= likely

    found = {}
    for key, (call, parties) in distinct.items():
        if key in verdicts:
            found[key] = _on_channel(call, sides[key], verdicts[key])
        else:
            found[key] = _by_embedding(clients[call.client], parties, enrolled=bool(profiles[call.client]))
    return [found[_key(call)] for call, _ in calls]


def _sides_of(parties: Parties) -> set[int]:
    return set(parties.groups.channels.tolist()) - {0}


def _key(call: Call) -> tuple:
    return call.client, call.digest, call.channel


def _side(call: Call, parties: Parties) -> Side | None:
    """If the table's channel holds the client alone. A mono file may be their side, or a mix of both sides."""
    if call.channel is None:
        return None
    numbers = parties.groups.channels
    if numbers.any():
        return Side(call.client, parties, numbers == call.channel, call.anonymous)
    return None if parties.is_dialogue() else Side(call.client, parties, numbers == 0, call.anonymous)


def _appearances(calls: list[Parties]) -> list[Appearance]:
    found = []
    for number, parties in enumerate(calls):
        groups = parties.groups
        present = parties.main_speakers()
        for group in present:
            level = groups.levels[group] - groups.levels[present].max()
            found.append(Appearance(call=number, embedding=groups.embeddings[group], level=level))
    return found


def _on_channel(call: Call, side: Side, verdict: Verified | str) -> Found | str:
    if isinstance(verdict, str):
        return verdict
    log_odds = side.parties.on_channel(verdict.anchor, verdict.client)
    how = f"on channel {call.channel}" if call.channel else f"on channel {side.channel}, by the direction of the call"
    return Found(log_odds, side.own, side.channel, how)


def _by_embedding(client: Client, parties: Parties, enrolled: bool) -> Found | str:
    if client.embedding is None:
        return UNKNOWN_CLIENT
    known = _known([client.embedding], like=client.embedding)
    carers = _known(client.carers, like=client.embedding)
    like_client = log_ratios(known, parties.samples)[0]
    like_carer = log_ratios(carers, parties.samples).max(axis=0, initial=ABSENT)
    long = parties.groups.seconds >= SPEAKER_SECONDS
    candidates = long & (like_client > like_carer.clip(min=ABSENT)) & ~parties.is_greeting
    if not candidates.any():
        return ABSENT_CLIENT
    anchor = highest(like_client, among=candidates)

    how = "by their profile" if enrolled else "by how they sound in other calls"
    if like_client[anchor] < CLEAR:
        how += " (a weak match)"
    channel = int(parties.groups.channels[anchor])
    if channel:
        return Found(parties.on_channel(anchor, known), parties.groups.channels == channel, channel, how)
    log_odds, is_carer = parties.on_shared_channel(anchor, known, carers)
    return Found(log_odds, ~is_carer, channel, how)


def _known(embeddings: list[Array], like: Array) -> Samples:
    count = len(embeddings)
    return Samples(np.reshape(embeddings, (count, len(like))), np.full(count, KNOWN_SECONDS), np.zeros(count))
