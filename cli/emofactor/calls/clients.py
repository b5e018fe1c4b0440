"""The client's stretches in each call: by its channel, by a profile, or by the voice that recurs."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from emofactor.calls import parties
from emofactor.calls.listing import Call
from emofactor.calls.recurrence import Client, Heard, identify
from emofactor.calls.timelines import Timeline, Voices
from emofactor.util.arrays import Array

LATEST_RECORDINGS = 100  # of a client tell their voice
UNKNOWN_VOICE = (
    "cannot tell which speaker is the client: no one voice recurs in their calls and in no other client's;"
    " give a channel or a profile, or wait for more calls"
)
ABSENT_VOICE = "cannot tell which speaker is the client: no voice in this call is plainly the one known as theirs"


class Found(NamedTuple):
    stretches: Array  # flags
    how: str


def find(calls: list[tuple[Call, Timeline]], profile_voice: Callable[[str], Array]) -> list[Found | str]:
    """For calls in the order of their dates: what was found, or why nothing was."""
    clients, recordings = defaultdict[str, Client](Client), defaultdict[str, dict](dict)
    for call, timeline in calls:
        recordings[call.client][call.digest] = call, timeline.voices  # a copy is no recurrence
    for name, own in recordings.items():
        for number, (call, voices) in enumerate(list(own.values())[-LATEST_RECORDINGS:]):
            _listen(clients[name], number, call, voices)
    enrolled = {(call.client, call.profile) for call, _ in calls if call.profile}
    for name, profile in sorted(enrolled):
        clients[name].known.append(profile_voice(profile))
    identify(list(clients.values()))
    with_profile = {name for name, _ in enrolled}
    return [_found(clients[call.client], call, timeline, call.client in with_profile) for call, timeline in calls]


def _has_channel(call: Call, voices: Voices) -> bool:
    """A file of one channel may be the client's side alone, or a mix of both."""
    return call.channel is not None and (bool(voices.channels.any()) or len(parties.parties(voices)) < 2)


def _listen(client: Client, number: int, call: Call, voices: Voices) -> None:
    present = parties.parties(voices)
    if _has_channel(call, voices):
        client.known += list(voices.vectors[present])
    else:
        client.heard += [
            Heard(number, voices.vectors[v], voices.levels[v] - voices.levels[present].max()) for v in present
        ]


def _found(client: Client, call: Call, timeline: Timeline, enrolled: bool) -> Found | str:
    if _has_channel(call, timeline.voices):
        return Found(
            parties.on_channel(timeline.voices, timeline.voices.channels[0])[timeline.voice],
            f"on channel {call.channel}",
        )
    if client.voice is None:
        return UNKNOWN_VOICE
    if not (match := parties.by_voice(timeline.voices, client.voice, client.carers)):
        return ABSENT_VOICE
    flags, similarity = match
    how = "by their profile" if enrolled else "by their voice in other calls"
    return Found(flags[timeline.voice], how + " (a weak match)" * (similarity < parties.SAME))
