"""Dates, speakers, clients and distress, on made-up numbers."""

import datetime
import sys

import numpy as np
import pytest

from emofactor.calls.distress import ClientSpeech, changes, distress_of
from emofactor.calls.emotions import Emotions
from emofactor.calls.listing import read_calls
from emofactor.calls.recurrence import Appearance, Client, identify
from emofactor.inference.clustering import BLOCK, speakers
from emofactor.inference.speaker_embedding import unit
from emofactor.models.factor_fitting import assumed_factors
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


@pytest.mark.parametrize("form", ["{}", "{}000", "{}.25"])
def test_a_unix_time_is_a_date_in_the_machines_time_zone(form):
    assert read_dates([form.format(int(datetime.datetime(2026, 3, 4, 23, 30).timestamp()))]) == [MARCH_4]


@pytest.mark.parametrize("zone", ["UTC", "CET", "JST"])
def test_the_output_of_the_date_command_is_a_date(zone):
    assert read_dates([f"Wed Mar 04 14:05:56 {zone} 2026"]) == [MARCH_4]


def test_dots_put_the_day_first_unless_the_column_shows_otherwise():
    assert read_dates(["3.25.2026", "4.1.2026"])[1] == datetime.date(2026, 4, 1)
    assert read_dates(["25.3.2026", "4.1.2026"])[1] == read_dates(["4.1.2026"])[0] == datetime.date(2026, 1, 4)
    assert "ambiguous" in read_dates(["25.3.2026", "3.25.2026", "4.1.2026"])[2]
    assert read_dates(["25.03.26"]) == [datetime.date(2026, 3, 25)]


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


CLASSES = ["angry", "happy", "neutral", "sad"]
FACTORS = assumed_factors(len(CLASSES), neutral=2)


def speech(client, count=20, emotions=(), usual="neutral", shift=(0, 0, 0, 0), seed=0, log_odds=10):
    """Scores of the factor model's own equation, with `emotions` in the middle."""
    labels = [usual] * count
    labels[count // 2 : count // 2 + len(emotions)] = emotions
    x = FACTORS.means[[CLASSES.index(name) for name in labels]] + np.random.default_rng(seed).normal(size=(count, 3))
    scores = x @ FACTORS.means.T + shift
    ones = np.ones(count)
    return ClientSpeech(client, scores, 3 * ones, ones, log_odds=log_odds * ones, is_calm=ones == 0)


def distress(*calls, shift=(0, 0, 0, 0)):
    """Of these calls, in a service with five calm clients more."""
    others = [speech(f"calm {seed % 5}", shift=shift, seed=100 + seed) for seed in range(10)]
    return distress_of([*calls, *others], FACTORS, Emotions.of(CLASSES, "neutral", "mine.h5"))[: len(calls)]


def test_a_short_outburst_shows_in_a_long_calm_call_and_length_alone_does_not():
    calm = distress(*(speech("a", count, seed=seed) for count in (15, 150) for seed in range(20)))
    short, long = np.reshape([own.figure for own in calm], (2, 20)).mean(axis=1)
    assert long < short + 0.05 < 0.25
    (found,) = distress(speech("a", 150, ["angry"] * 3))
    assert found.figure > 0.7 and found.by_segment.sum(axis=1).max() == pytest.approx(found.figure)
    assert np.unravel_index(found.by_segment.argmax(), (150, 2)) in [(75, 0), (76, 0), (77, 0)]


def test_someone_who_is_always_sad_stays_high_with_little_change():
    found = distress(*(speech("a", usual="sad", seed=seed) for seed in range(20)))
    assert min(own.figure for own in found) > 0.75
    assert abs(np.mean(changes([f"{day:02}" for day in range(20)], [own.figure for own in found])[1:])) < 0.2


def test_a_line_that_makes_everyone_sound_sad_raises_no_alarm():
    sad_line = (0, 0, -3, 3)
    calm, upset = distress(speech("a", shift=sad_line), speech("b", 20, ["sad"] * 4, shift=sad_line), shift=sad_line)
    assert calm.figure < 0.3 and upset.figure > 0.7


def test_a_segment_of_doubtful_origin_counts_for_little():
    sure, doubtful = (distress(speech("a", 20, ["angry"] * 2, log_odds=odds))[0].figure for odds in (10, 0.5))
    assert doubtful < 0.3 < 0.5 < sure


def test_the_classes_that_labels_added_are_used_or_refused():
    classes = [*CLASSES, "ok", "upset"]
    emotions = Emotions.of(classes, "neutral", "mine.h5", added=["ok", "upset"])
    assert classes[emotions.neutral] == "ok" and "upset" in emotions.names
    with pytest.raises(UserError, match="adapted with the label 'blue'"):
        Emotions.of([*CLASSES, "ok", "blue"], "neutral", "mine.h5", added=["ok", "blue"])


def test_change_uses_only_earlier_dates():
    dates, figures = ["01", "01", "02", "03"], [0.02, 0.98, 0.02, 0.99]
    found = changes(dates, figures)
    assert found[:2] == [None, None] and found[2] < 0 and found[3] > 0.7
    assert changes([*dates, "03", "04"], [*figures, 1, 1])[:4] == found


def test_a_model_without_distressed_emotions_is_refused():
    with pytest.raises(UserError, match="cannot measure distress"):
        Emotions.of(["happy", "neutral"], "neutral", "mine.h5")
