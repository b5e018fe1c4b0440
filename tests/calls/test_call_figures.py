"""Dates, speakers, clients and distress, on made-up numbers."""

import datetime
import sys

import numpy as np
import pytest

from emofactor.calls import parties
from emofactor.calls.distress import Baseline, Emotions, Speech, changes
from emofactor.calls.listing import read_calls
from emofactor.calls.recurrence import Appearance, Client, identify
from emofactor.calls.timelines import Voices
from emofactor.inference.clustering import BLOCK, speakers
from emofactor.inference.speaker_embedding import unit
from emofactor.tables.dates import read_dates
from emofactor.util.errors import UserError
from helpers import ROOT

sys.path.insert(0, str(ROOT / "benchmarks/calls"))
from error_rate import errors

MARCH_4 = datetime.date(2026, 3, 4)
PEOPLE = unit(np.random.default_rng(0).standard_normal((12, 200)))
WRITTEN = """2026-03-04|2026/3/4|2026-03-04 14:30:00|2026-03-04T23:30:00+01:00|20260304|20260304_143000
4.3.2026|04.03.26|4 March 2026|March 4th, 2026|Wed, 4 Mar 2026 2:30 PM|04-Mar-26
2026年3月4日|２０２６／３／４|46085|46085.6| 2026-03-04 """


@pytest.mark.parametrize("cell", WRITTEN.replace("\n", "|").split("|"))
def test_dates_as_people_type_them(cell):
    assert read_dates([cell]) == [MARCH_4]


def test_the_order_of_day_and_month_comes_from_the_column_or_is_an_error():
    assert read_dates(["04/03/2026", "25/03/2026"])[0] == read_dates(["3/4/26 9:00", "3/25/26"])[0] == MARCH_4
    assert read_dates(["03/03/2026"]) == [datetime.date(2026, 3, 3)]
    for others in ([], ["2026-03-25"], ["03/03/2026"], ["25/03/2026", "03/25/2026"]):
        assert "ambiguous: it may be 4 March 2026 or 3 April 2026" in read_dates(["04/03/2026", *others])[0]


@pytest.mark.parametrize(
    "cell", ["", "Monday", "March 2026", "4 March", "31/02/2026", "12", "2962-03-04", "1900-01-01"]
)
def test_what_is_no_date_is_not_completed(cell):
    assert "date" in read_dates([cell])[0]


def test_a_bad_row_keeps_its_place(tmp_path):
    rows = "a.wav;Anna;4.3.2026;left\nb.wav; anna ;5.3.2026;\nc.wav;;5.3.2026;\nd.wav;Bo;5.3.2026;up\n"
    (table := tmp_path / "calls.csv").write_text("File;Client ID;Call date;Channel\n" + rows)
    calls = read_calls(table, print)[1]
    assert [(call.client, call.channel, call.error) for call in calls[:2]] == [("Anna", 1, ""), ("Anna", None, "")]
    assert "no client" in calls[2].error and "not a channel" in calls[3].error
    table.write_text("path,client\na.wav,Anna\n")
    with pytest.raises(UserError, match="no 'date' column"):
        read_calls(table, print)


def test_the_error_rate_of_a_case_worked_by_hand():
    truth, found = [(0, 4, "a"), (3, 8, "b")], [(0, 5, "y"), (5, 9, "x")]
    assert errors(truth, found, collar=0) == pytest.approx([9, 1, 1, 1])
    assert errors(truth, found, collar=0, overlap=False) == pytest.approx([7, 0, 1, 1])


def test_speakers_keep_their_names_across_blocks():
    rng = np.random.default_rng(1)
    who = np.r_[0, 1, 2, rng.integers(3, size=2 * BLOCK)]
    voices = unit(PEOPLE[who] + 0.7 * unit(rng.standard_normal((len(who), 200))))
    assert speakers(voices, rng.uniform(0.5, 4, len(who))).tolist() == who.tolist()


def service(*clients):
    """Each client is a list of calls, and each call the people in it."""
    rng = np.random.default_rng(2)
    found = [
        Client(
            [
                Appearance(n, unit(PEOPLE[p] + 0.03 * rng.standard_normal(200)), 0)
                for n, call in enumerate(calls)
                for p in call
            ]
        )
        for calls in clients
    ]
    identify(found)
    return [None if client.embedding is None else int((PEOPLE @ client.embedding).argmax()) for client in found]


def test_the_client_is_the_speaker_who_recurs_and_is_no_other_clients():
    assert service([(0, 5)] * 3, [(5, 1)] * 3, [(5, 2)]) == [0, 1, 2]
    assert service([(0, 5), (6, 0), (7, 0)], [(1,), (1,)]) == [0, 1]


def test_a_client_is_not_guessed():
    assert service([(0, 5)] * 4, [(1, 6)], [(2, 7), (2, 7), (7,), (7,)], [(3,)]) == [None] * 4


def voices(*rows, channel=0):
    vectors, *about = map(np.array, zip(*rows, strict=True))
    return Voices(vectors, np.full(len(rows), channel), *about)


UPSET = 0.3 * PEOPLE[0] + np.sqrt(1 - 0.3**2) * PEOPLE[9]


def test_an_upset_client_is_the_client_and_a_television_is_not():
    calm, upset, television, carer = (
        (PEOPLE[0], 9, 0, 0),
        (UPSET, 7, 11, 0),
        (PEOPLE[8], 30, -14, 0.5),
        (PEOPLE[5], 20, 1, 0),
    )
    music = PEOPLE[7], 3, 0, 0
    found = parties.on_channel(voices(calm, upset, television, music, channel=1), 1)
    assert found.tolist() == [True, True, False, False]
    assert parties.on_channel(voices(calm, (UPSET, 2.5, 15, 0), channel=1), 1).all()
    flags, _ = parties.by_embedding(voices(calm, upset, television, carer), PEOPLE[0], [])
    assert flags.tolist() == [True, True, False, False]
    assert parties.by_embedding(voices(television, carer), PEOPLE[0], []) is None


def speech(count=20, sad=0.0, outburst=0.0, seed=0, prior=0.0):
    margins = np.random.default_rng(seed).normal(0, 0.3, (count, 3)) + [0, 0, sad]
    margins[count // 2, 0] += outburst
    return Speech.of(np.arange(count)[:, None] * 5.0 + [0, 2], np.ones(count), np.stack([margins - prior, margins], 1))


def test_a_short_outburst_shows_in_a_long_calm_call():
    assert Baseline().distress(speech(700)).max() < 0.3
    assert Baseline().distress(speech(700, outburst=4)).max() > 0.8


def test_someone_who_is_always_sad_stays_high_with_no_change():
    sad = [speech(sad=3.5, seed=seed) for seed in range(20)]
    others = [(f"calm {seed % 5}", speech(seed=seed)) for seed in range(20)]
    baseline = Baseline.of([*others, *(("sad", one) for one in sad)])
    assert baseline.calls == 40 and min(baseline.distress(one).max() for one in sad) > 0.7
    assert max(map(abs, changes([(f"{day:02}", one) for day, one in enumerate(sad)])[1:])) < 0.2


def test_change_uses_only_earlier_dates():
    calls = [("01", speech()), ("01", speech(outburst=5)), ("02", speech(seed=1)), ("03", speech(sad=4))]
    found = changes(calls)
    assert found[:2] == [None, None] and found[2] < 0 and found[3] > 0.7
    assert changes([*calls, ("03", speech(sad=9)), ("04", speech(sad=9))])[:4] == found


def test_the_baseline_waits_for_enough_calls_and_clients():
    calls = [(str(seed % 6), speech(sad=3, seed=seed)) for seed in range(39)]  # a line that makes all sound sad
    assert Baseline.of(calls[:19]).calls == Baseline.of([("one", one) for _, one in calls]).calls == 0
    assert Baseline().distress(calls[0][1]).max() > 0.5 > Baseline.of(calls).distress(calls[0][1]).max()
    assert Baseline.of(calls).usual.tolist() == Baseline.of(calls[:20]).usual.tolist()


def test_until_then_the_models_prior_for_conversation_holds():
    assert Baseline().distress(speech(sad=3, prior=3)).max() < 0.3


def test_a_model_without_distressed_emotions_is_refused():
    with pytest.raises(UserError, match="cannot measure distress"):
        Emotions.of(["happy", "neutral"], "neutral", "mine.h5")
