"""The calls' page and that of `adapt --suggest`, in two browsers. The figures and the recordings are made up."""

import datetime
import json
import shutil

import browsers
import numpy as np
import pytest
import soundfile

from emofactor import UserError
from emofactor.calls import page, store
from emofactor.calls.listing import Call
from emofactor.calls.result import Result
from emofactor.calls.week import latest_end
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import file_digest
from emofactor.util.workers import Workers
from helpers import STORED, here, say, write_table

MARKUP = '</script><img src=x onerror="document.title=1"> & Ōno'
CARL = '=Carl, "C"'
MARK_COLUMNS = ["path", "start", "end", "channel", "speaker", "date", "emotion", "mark", "distress", "recording"]
RATE = 8000
SECONDS = 8


def card(place):
    return f"#clients > :nth-child({place})"


def moment(distress, start=2.0, emotion="angry", mix=False):
    span = {"start": start, "end": start + 2, "channel": 1, "mix": mix}
    return span | {"emotion": emotion, "distress": distress, "sureness": 0.8}


def row(path, client, date, *moments, **fields):
    call = Call(row=2, cells=[], written=path.name, client=client, date=date, path=str(path), digest=file_digest(path))
    result = Result(seconds=SECONDS, timeline=[[0.5, 1.5]], error="the client speaks for 1.0 s")
    if moments:
        timeline = [[0.5, 1.5], *([own["start"], own["end"], own["distress"], 0.8] for own in moments)]
        result = Result(distress=moments[0]["distress"], seconds=SECONDS, timeline=timeline, moments=list(moments))
        fields = {"speech_seconds": 4.0, "found": "on channel 1", "model": "general"} | fields
    return vars(call) | vars(result) | fields


def report(work, rows, week=None):
    """One night's stage 3."""
    scored = [own for own in rows if own["moments"]]
    source = {"calls": len(scored), "clients": len({own["client"] for own in scored})}
    store.save(WorkDir(work), store.SCORES, {"source": source, "calls": rows})
    page.write(WorkDir(work), Workers(), week)
    return work / "report.html"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a service")
    paths = [folder / f"call {number}.wav" for number in range(7)]
    for number, path in enumerate(paths):
        soundfile.write(path, np.random.default_rng(number).normal(0, 0.1, (SECONDS * RATE, 2)), RATE)
    return paths


@pytest.fixture
def rows(recordings):
    """In the latest week: Anna and Carl are high, one client is calm, Dana has no figure, and Eve has no call."""
    return [
        row(recordings[0], "Anna", "2026-03-02", moment(0.01)),
        row(recordings[1], "Anna", "2026-03-09", moment(0.9), moment(0.6, 5.0), change=0.7, unscored_seconds=23.2),
        row(recordings[2], CARL, "2026-03-10", moment(0.7, emotion="sad", mix=True), model="ours.h5"),
        row(recordings[3], MARKUP, "2026-03-03", moment(0.8)),
        row(recordings[4], MARKUP, "2026-03-11", moment(0.02, emotion="fearful"), change=-0.6),
        row(recordings[5], "Dana", "2026-03-11"),
        row(recordings[6], "Eve", "2026-03-04", moment(0.3)),
    ]


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def running(request, tmp_path_factory):
    with browsers.started(request.param, tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def browser(running):
    running.resize(1100, 900)
    yield running
    assert running.run("return problems") == []


def test_the_page_works_from_disk_by_keyboard_at_a_phones_width(browser, rows, tmp_path):
    browser.resize(320, 640)
    browser.open(report(tmp_path, rows))
    assert browser.texts(".client h2") == ["Anna", CARL, MARKUP, "Dana", "Eve"] and not browser.texts("img")
    assert all(words in browser.text("main") for words in ("no diagnosis", "acted speech", "so few clients"))
    assert len(browser.texts(".trend circle")) == 6
    assert browser.texts(f"{card(1)} .trend text") == ["0", "0.5", "1", "11 Feb", "11 Mar"]

    browser.find(f"{card(1)} .play")
    browser.press(*["TAB"] * 9, "ENTER")  # past the help, the weeks, the search and the filters, to Anna's calls
    browser.find(".call .timeline rect[opacity]")
    assert browser.texts(".call h3") == ["9 Mar 2026", "2 Mar 2026"]
    browser.press("TAB", "ENTER")
    assert 3 <= browser.playing() < 4.3  # the moment, and a margin
    browser.press("ESCAPE")
    assert browser.find("audio").get_property("paused") and not browser.find("#player").is_displayed()

    browser.click(".call:last-child .play")
    assert "2 Mar 2026" in browser.text("#playing")
    assert browser.run("return document.documentElement.scrollWidth") <= 320
    browser.click("#position")
    browser.press("ESCAPE")  # also from the player's own controls
    assert browser.find("audio").get_property("paused")
    browser.type("#find", "ōNO")
    assert browser.texts(".client h2") == [MARKUP]


def test_a_figure_comes_with_its_model_and_what_went_unscored(browser, rows, tmp_path):
    browser.open(report(tmp_path, rows))
    assert "23 s that may be the client's went unscored" in browser.text(f"{card(1)} .lead p")
    assert "the model ours.h5" in browser.text(f"{card(2)} .lead p")
    assert "The model general made 5 figures. The model ours.h5 made 1 figure." in browser.text("#basis")
    assert "sad" in browser.text(f"{card(2)} .play")
    assert "0:02 highest point" in browser.text(f"{card(3)} .play")


def test_a_week_and_a_filter_choose_the_clients_and_all_can_be_heard(browser, rows, tmp_path):
    rows.append(rows[5] | {"client": "anonymous (row 9)", "anonymous": True, "date": "2026-02-02"})  # is not missed
    browser.open(report(tmp_path, rows))
    assert browser.texts("#filters strong") == ["5", "2", "1", "1"]
    for standing, name, reason in [("no-figure", "Dana", "speaks for 1.0 s"), ("no-call", "Eve", "was on 4 Mar 2026")]:
        browser.click(f"#filters [value={standing}]")
        assert browser.texts(".client h2") == [name] and reason in browser.text(".client")
        browser.click(".play")
        assert browser.playing() > 2 and name in browser.text("#playing")

    browser.click("#earlier")
    assert browser.texts("#week :checked") == ["26 Feb to 4 Mar 2026 (3 calls)"]
    assert browser.texts(".client h2") == [CARL, "Dana"]
    browser.open(report(tmp_path, rows, week="2026-03-08"))
    assert browser.texts(".client h2")[:3] == [MARKUP, "Eve", "Anna"] and not browser.texts(".warning")


def test_search_ignores_accents_width_and_spacing_and_puts_exact_matches_first(browser, recordings, tmp_path):
    names = ["Joseph", "Ana José", "José", "Jose", "山田 太郎", "ﾔﾏﾀﾞ", "Client 10", "Client 1", "Søren"]
    rows = [row(recordings[0], name, "2026-03-02", moment(0.9 - place / 10)) for place, name in enumerate(names)]
    browser.open(report(tmp_path, rows))
    expected = {
        "jose": ["Jose", "José", "Ana José", "Joseph"],
        "山田太郎": ["山田 太郎"],
        "ヤマダ": ["ﾔﾏﾀﾞ"],
        "ＣＬＩＥＮＴ１": ["Client 1", "Client 10"],
        " soren": ["Søren"],
        "?": [],
    }
    for typed, found in expected.items():
        browser.type("#find", typed)
        assert browser.texts(".client h2") == found


def test_marks_outlive_a_reload_and_a_run_and_not_their_client(browser, rows, recordings, tmp_path):
    work = tmp_path / "work"
    browser.open(report(work, rows))
    browser.click(f"{card(1)} [value='false alarm']")
    browser.click(f"{card(2)} [value=right]")
    browser.click(f"{card(3)} [value='not the client']")  # no alarm
    browser.open(report(tmp_path / "another service", rows[5:]))
    browser.open(work / "report.html")
    assert browser.text(f"{card(1)} [aria-pressed=true]") == "False alarm"
    assert browser.text("#tally") == "Right in 1 of 2 marked alarms (50%) · 1 false alarm"
    assert browser.text("#unsaved") == "3 changes to save"
    assert rows[4]["digest"] in browser.stored()
    assert not [trace for trace in ("Anna", "Carl", ".wav", tmp_path.name) if trace in browser.stored()]

    saved = browser.save("marks.csv", tmp_path / "marks.csv")
    assert list(saved[0]) == MARK_COLUMNS and not browser.find("#reminder").is_displayed()
    assert [list(own.values()) for own in saved] == [
        [rows[1]["path"], "2", "4", "1", "Anna", "2026-03-09", "neutral", "false alarm", "0.9", rows[1]["digest"]],
        [rows[2]["path"], "2", "4", "", f"'{CARL}", "2026-03-10", "sad", "right", "0.7", rows[2]["digest"]],
        [rows[4]["path"], "2", "4", "1", MARKUP, "2026-03-11", "", "not the client", "0.02", rows[4]["digest"]],
    ]

    # The next run has taken Anna's mark, so that moment is gone. It has moved Carl's, and one client is forgotten.
    taken = {"start": 2.0, "end": 4.0, "mark": "false alarm", "emotion": "neutral", "distress": 0.9}
    rows[1] = row(recordings[1], "Anna", "2026-03-09", moment(0.6, 5.0), marks=[taken])
    rows[2]["moments"][0]["start"] = 2.3
    browser.open(report(work, [own for own in rows if own["client"] != MARKUP]))
    assert rows[4]["digest"] not in browser.stored() and rows[2]["digest"] in browser.stored()
    assert browser.text(f"{card(1)} [aria-pressed=true]") == "Right"
    browser.click(f"{card(2)} .lead [value=right]")
    assert browser.text("#tally").startswith("Right in 2 of 3 marked alarms")

    browser.click(f"{card(2)} .open")
    browser.click(".call .moment:last-child .play")
    assert browser.playing() and "at 0:02" in browser.text("#playing")
    browser.click(".call [value='false alarm'][aria-pressed=true]")
    browser.open(work / "report.html")
    assert browser.text("#tally") == "Right in 2 of 2 marked alarms (100%)"
    saved = browser.save("marks.csv", tmp_path / "marks.csv")
    anna = [(own["start"], own["mark"], own["emotion"]) for own in saved if own["speaker"] == "Anna"]
    assert anna == [("2", "", ""), ("5", "right", "angry")] and len(saved) == 3


def test_a_mark_stays_with_its_client_when_channels_are_shared_or_change(browser, recordings, tmp_path):
    anna = row(recordings[0], "Anna", "2026-03-09", moment(0.9))
    ben = row(recordings[0], "Ben", "2026-03-09", moment(0.8, 2.1) | {"channel": 2})
    taken = {"start": 5.0, "end": 7.0, "mark": "not the client", "emotion": "", "distress": None, "channel": 3}
    carl = row(recordings[1], "Carl", "2026-03-09", moment(0.1), marks=[taken])
    browser.open(report(tmp_path, [anna, ben, carl]))
    browser.click(f"{card(1)} [value=right]")
    browser.click(f"{card(3)} .open")
    assert browser.text(".call [aria-pressed=true]") == "Not the client"
    assert not browser.texts(f"{card(2)} [aria-pressed=true]")
    browser.open(report(tmp_path, [ben, carl]))
    assert browser.text("#tally") == "No alarm has been marked yet"


@pytest.fixture(scope="module")
def large_page(recordings, tmp_path_factory):
    days = [datetime.date(2026, 1, 5) + datetime.timedelta(7 * week) for week in range(20)]
    call = row(recordings[0], "", "", moment(0.1234), change=-0.1234)
    rows = [call | {"client": f"client {number}", "date": str(day)} for number in range(500) for day in days]
    return report(tmp_path_factory.mktemp("large"), rows)


def test_ten_thousand_calls_give_a_small_page_whose_whole_week_prints(browser, large_page):
    assert large_page.stat().st_size < 1e6
    browser.open(large_page)
    assert "10,000 calls of 500 clients" in browser.text("#basis") and len(browser.texts(".client")) == 50
    assert browser.text(".more") == "Show more clients (450 left)"
    browser.click(".more")
    assert len(browser.texts(".client")) == 100

    browser.type("#find", "client 499")
    assert not browser.find("#printed").is_displayed()
    browser.run("""for (const rule of document.styleSheets[0].cssRules) {
      if (rule.media?.mediaText === "print") rule.media.mediaText = "all";
    }""")
    on_paper = browser.run("return document.body.innerText")
    assert on_paper.count("18 May 2026") == 501 and "Find a client" not in on_paper


def test_the_scores_of_release_0_2_0_give_a_page(browser, tmp_path):
    (tmp_path / "exp").mkdir()
    shutil.copy(STORED / "v2/calls/results" / store.SCORES, tmp_path / store.SCORES)
    page.write(WorkDir(tmp_path), Workers())
    browser.open(tmp_path / "report.html")
    browser.click(".open")
    assert all(words in browser.text(".call") for words in ("an earlier release", "the recording is gone"))


@pytest.mark.parametrize(
    "fields", [{"date": "2999-03-11"}, {"date": "2026-08-11"}, {"date": "2026-03-14", "failed": True}]
)
def test_one_wrong_row_does_not_move_the_latest_week_and_is_not_hidden(rows, tmp_path, fields):
    text = report(tmp_path, [*rows, rows[5] | fields]).read_text()
    assert '"week":"2026-03-11"' in text
    assert ("1 row of the table could not" if "failed" in fields else f"Dana, {fields['date']} (row 2)") in text


WEEKLY = [0, 7, 14, 21]
DAILY = list(range(22)) * 5


@pytest.mark.parametrize(
    ("days", "today", "expected"),
    [
        ([*DAILY, 31], 400, 21),  # the month of an early call is mistyped
        ([*DAILY, 200, 201, 380], 400, 21),
        ([*DAILY, 23], 22, 21),  # tomorrow
        ([*DAILY, *[60] * 30], 400, 60),  # the service goes on after a break
        ([*DAILY, 60], 61, 60),  # and has only just begun to
        ([*WEEKLY * 3, 52], 400, 21),
        ([*WEEKLY * 3, 28], 400, 28),
        ([*WEEKLY * 3, 35], 400, 35),  # a small service misses a week
        ([0, 91, 182, 273], 400, 273),
        ([-365, 0], 400, 0),
        ([500, 507], 400, 507),  # the machine's clock is wrong
    ],
)
def test_the_latest_week_follows_real_calls_and_no_stray_date(days, today, expected):
    def date(day):
        return datetime.date(2026, 3, 2) + datetime.timedelta(day)

    assert latest_end(list(map(date, days)), date(today)) == date(expected)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    return [say(folder / f"{n}.wav", n % 3, ("angry", "neutral")[n % 2], n, syllables=12) for n in range(6)]


@pytest.mark.parametrize("emotions", [["neutral"], ["angry", "neutral"]])
def test_evaluate_and_adapt_take_the_marks_as_they_are(speech, emotions, tmp_path, capfd, caplog):
    def mark(path, emotion, name):
        return [path, 0, 2, "", f"'=client {path.stem}", "2026-03-02", emotion, name, 0.9, "0" * 20]

    labels = emotions * len(speech)
    marks = [
        mark(path, labels[n], "false alarm" if labels[n] == "neutral" else "right") for n, path in enumerate(speech)
    ]
    gone = tmp_path / "gone.wav"
    idle = [mark(speech[0], "", "not the client"), mark(gone, "", ""), mark(gone, "neutral", "false alarm")]
    table = write_table(tmp_path / "marks.csv", [*marks, *idle], MARK_COLUMNS)
    here("evaluate", "general", table, "--format", "json", "--nj", 1)
    figures = json.loads(capfd.readouterr().out)
    assert (figures["n"], sorted(figures["recall"])) == (6, emotions)
    assert "2 mark(s) name no emotion" in caplog.text and f"is gone; the first is {gone}" in caplog.text
    here("adapt", "general", table, "--output", tmp_path / "ours.h5", "--nj", 1)
    assert "Learnt from 6 labelled recordings" in capfd.readouterr().out
    with pytest.raises(UserError, match="no mark has both"):
        here("adapt", "general", write_table(table, idle, MARK_COLUMNS), "--output", tmp_path / "none.h5")


@pytest.fixture(scope="module")
def suggestions(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("suggestions") / "label.html"
    here("adapt", "general", *speech, "--suggest", 3, "--output", path, "--nj", 1)
    return path


def test_suggestions_are_labelled_on_a_page_that_hides_the_guess(browser, suggestions, speech, tmp_path, capfd):
    assert not suggestions.stat().st_mode & 0o077
    browser.open(suggestions)
    assert "angry" not in browser.texts("#data")[0].replace('["angry",', "")  # but for the list of choices
    assert not browser.texts("[aria-pressed=true]")
    browser.click(".segment .play")
    assert browser.playing() > 1
    for place, emotion in [(1, "sad"), (1, "angry"), (2, "happy"), (2, "happy"), (3, "neutral")]:
        browser.click(f".segment:nth-child({place}) [value={emotion}]")
    browser.open(suggestions)
    assert browser.text("#tally") == "2 of 3 segments labelled"
    saved = browser.save("labels.csv", tmp_path / "labels.csv")
    assert [own["emotion"] for own in saved] == ["angry", "neutral"]
    assert {own["path"] for own in saved} <= set(map(str, speech))
    here("evaluate", "general", tmp_path / "labels.csv", "--format", "json", "--nj", 1)
    assert json.loads(capfd.readouterr().out)["n"] == 2


@pytest.mark.parametrize("options", [["--suggest", 3, "--output", "ours.h5"], ["--output", "label.html"]])
def test_a_page_and_a_model_do_not_take_each_others_names(options):
    with pytest.raises(Exception, match=r"--suggest N with --output PAGE\.html"):
        here("adapt", "general", "calls", *options)
