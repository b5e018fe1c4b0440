"""Who is the client, on made-up speaker embeddings."""

import numpy as np

from emofactor.calls import channels, clients
from emofactor.calls.listing import Call
from emofactor.calls.parties import Parties
from emofactor.calls.timeline import Groups, Timeline
from emofactor.inference.speaker_embedding import unit

CLIENT, CARER, RELATIVE, TELEVISION, MUSIC, MOOD, *OTHERS = unit(np.random.default_rng(0).standard_normal((12, 200)))
UPSET = unit(0.35 * CLIENT + 0.94 * MOOD)


def speaker(embedding, seconds=10, channel=1, level=0, upset=0, talk_over=0):
    return embedding, channel, seconds, level, talk_over, upset


def parties(*speakers, order=None):
    """They take two turns each, unless `order` says otherwise."""
    *columns, upset = map(np.array, zip(*speakers, strict=True))
    groups = Groups(*columns)
    group = np.array(order or [*range(len(speakers))] * 2)
    ends = np.cumsum(groups.seconds[group] / np.bincount(group)[group])
    spans = np.c_[np.r_[0, ends[:-1]], ends]
    return Parties(Timeline(ends[-1], groups, np.zeros((0, 3)), spans, group, None, None), upset[group])


def found(*calls, names="AAAAAAAA", channel=1, profile=None, **fields):
    """For each call, flags for the client's groups, or the reason."""
    listed = [
        (Call(row, [], "", name, channel=channel, digest=str(row), profile="p" * (profile is not None), **fields), own)
        for row, (name, own) in enumerate(zip(names, calls, strict=False))
    ]
    results = clients.find(listed, lambda path: profile)
    return [one if isinstance(one, str) else (one.log_odds > 0).tolist() for one in results]


def dialogue(near, far=CARER):
    return parties(speaker(near), speaker(far, channel=2))


def test_an_upset_client_is_the_client_and_a_television_or_a_relative_is_not():
    television = speaker(TELEVISION, 30, level=-14, talk_over=0.5)
    call = parties(speaker(CLIENT), speaker(UPSET, 7, level=11, upset=1), television, speaker(RELATIVE, 6))
    assert found(call) == [[True, True, False, False]]
    assert found(parties(speaker(CLIENT), speaker(UPSET, 2.5, level=15, upset=1))) == [[True, True]]


def test_on_a_shared_channel_a_profile_finds_the_client_calm_and_upset():
    television = speaker(TELEVISION, 30, channel=0, level=-14)
    carer = speaker(CARER, 20, channel=0, level=1)
    call = parties(speaker(CLIENT, channel=0), speaker(UPSET, 7, channel=0, level=11, upset=1), television, carer)
    with_client, without = found(call, parties(television, carer), channel=None, profile=CLIENT)
    assert with_client == [True, True, False, False] and without == clients.ABSENT_CLIENT


def test_a_call_that_disagrees_with_the_others_gets_the_true_reason():
    usual = [dialogue(CLIENT) for _ in range(3)]
    *right, swapped, stranger = found(*usual, dialogue(CARER, CLIENT), dialogue(RELATIVE))
    assert right == [[True, False]] * 3
    assert "swapped" in swapped and stranger == channels.STRANGER


def test_a_relative_who_talks_more_than_the_client_is_left_out():
    call = parties(speaker(RELATIVE, 40), speaker(CLIENT, 6), speaker(CARER, channel=2))
    assert found(dialogue(CLIENT), dialogue(CLIENT), call)[2] == [False, True, False]


def test_a_column_that_names_the_carers_channel_is_found_out():
    calls = [dialogue(CARER, own) for own in OTHERS[:3]]
    assert all("channel seems wrong" in reason for reason in found(*calls, names="ABC"))
    assert found(*(dialogue(own) for own in OTHERS[:3]), names="ABC") == [[True, False]] * 3


def test_a_greeting_is_not_the_client_however_often_it_answers():
    voicemail = parties(speaker(RELATIVE), speaker(CARER, channel=2), order=[0, 0, 1])
    assert found(*[voicemail] * 4, dialogue(CLIENT)) == [channels.GREETING] * 4 + [[True, False]]
    announced = parties(speaker(RELATIVE, 20), speaker(CARER, channel=2), speaker(CLIENT), order=[0, 1, 2, 1, 2])
    assert found(announced) == [[False, False, True]]


def test_a_wrong_channel_does_not_spoil_the_clients_mono_calls():
    calls = [dialogue(CLIENT), dialogue(CLIENT), dialogue(CARER, CLIENT)]
    mono = parties(speaker(CARER, channel=0), speaker(CLIENT, channel=0))
    assert found(*calls, mono)[3] == [False, True]


def test_the_direction_of_a_call_decides_where_nothing_else_does():
    calls = [dialogue(CLIENT), dialogue(CLIENT)]
    assert found(*calls, channel=None) == [clients.UNKNOWN_CLIENT] * 2
    assert found(*calls, channel=None, likely_channel=1) == [[True, False]] * 2


def test_a_carer_is_known_from_the_calls_of_a_client_who_has_a_channel():
    def mono(*embeddings):
        return parties(*(speaker(embedding, channel=0) for embedding in embeddings))

    def first_client_in(*calls):
        listed = [
            (Call(row, [], "", name, channel=channel, digest=str(row)), own)
            for row, (name, channel, own) in enumerate(calls)
        ]
        result = clients.find(listed, lambda path: None)[0]
        return result if isinstance(result, str) else (result.log_odds > 0).tolist()

    own = [("A", None, mono(CARER, CLIENT))] * 2
    assert first_client_in(*own, *[("B", 1, dialogue(OTHERS[0]))] * 2) == [False, True]
    assert first_client_in(*own, *[("B", 1, dialogue(OTHERS[0], far=OTHERS[1]))] * 2) == clients.UNKNOWN_CLIENT
