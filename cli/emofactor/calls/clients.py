"""Find the client's segments in each call: by its channel, by a profile, or as the speaker who recurs."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from emofactor.calls import parties
from emofactor.calls.listing import Call
from emofactor.calls.recurrence import Appearance, Client, identify
from emofactor.calls.timeline import Groups, Timeline
from emofactor.util.arrays import Array

LATEST_RECORDINGS = 100  # of each client are used to identify them
UNKNOWN_CLIENT = (
    "cannot tell which speaker is the client: no one speaker recurs in their calls and in no other client's;"
    " give a channel or a profile, or wait for more calls"
)
ABSENT_CLIENT = "cannot tell which speaker is the client: no one in this call clearly sounds like them"


class Found(NamedTuple):
    segments: Array  # a flag for each of the call's segments
    how: str


def find(calls: list[tuple[Call, Timeline]], profile_embedding: Callable[[str], Array]) -> list[Found | str]:
    """For each call, the client's segments, or why they were not found. `calls` are in the order of their dates."""
    recordings: dict[str, dict[str, tuple[Call, Groups]]] = defaultdict(dict)
    for call, timeline in calls:
        recordings[call.client][call.digest] = call, timeline.groups  # copies of a recording count once
    clients: dict[str, Client] = defaultdict(Client)
    for name, own in recordings.items():
        latest = list(own.values())[-LATEST_RECORDINGS:]
        for number, (call, groups) in enumerate(latest):
            _add_call(clients[name], number, call, groups)
    enrolled = {(call.client, call.profile) for call, _ in calls if call.profile}
    for name, profile in sorted(enrolled):
        clients[name].known.append(profile_embedding(profile))

    identify(list(clients.values()))
    with_profile = {name for name, _ in enrolled}
    return [_found(clients[call.client], call, timeline, call.client in with_profile) for call, timeline in calls]


def _has_channel(call: Call, groups: Groups) -> bool:
    """Whether the table's channel holds the client alone. A mono file may be their side, or a mix of both sides."""
    if call.channel is None:
        return False
    return bool(groups.channels.any()) or len(parties.main_speakers(groups)) < 2


def _add_call(client: Client, number: int, call: Call, groups: Groups) -> None:
    present = parties.main_speakers(groups)
    if _has_channel(call, groups):
        client.known += list(groups.vectors[present])
        return
    for group in present:
        level = groups.levels[group] - groups.levels[present].max()
        client.appearances.append(Appearance(call=number, embedding=groups.vectors[group], level=level))


def _found(client: Client, call: Call, timeline: Timeline, enrolled: bool) -> Found | str:
    groups = timeline.groups
    if _has_channel(call, groups):
        own = parties.on_channel(groups, groups.channels[0])
        return Found(own[timeline.group], f"on channel {call.channel}")
    if client.embedding is None:
        return UNKNOWN_CLIENT
    match = parties.by_embedding(groups, client.embedding, client.carers)
    if match is None:
        return ABSENT_CLIENT
    how = "by their profile" if enrolled else "by how they sound in other calls"
    if match.similarity < parties.SAME:
        how += " (a weak match)"
    return Found(match.groups[timeline.group], how)
