"""What a work directory keeps and forgets. Stages 1 and 2 are stand-ins: a call's distress is its recording's level."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from emofactor.calls.result import Result
from emofactor.store.workdir import HELD_BY_RUN
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest
from emofactor.util.resources import model_file
from helpers import STORED, emofactor, here, write_table

HEADER = ("path", "client", "date", "channel")
MARKS = ("path", "start", "end", "channel", "speaker", "date", "emotion", "mark", "distress", "recording")
STAGES = ("prepare", "diarise", "score", "report")
OTHER_MODEL = STORED / "v2/model-general-adapted.h5"
MOMENT = {"start": 0.1, "end": 0.4, "emotion": "sad", "sureness": 1.0, "mix": False}


def diarised(model, path, channel):
    return {"level": round(float(soundfile.read(path)[0].max()), 2)}, {}


def judge(calls, model, profile_embedding):
    results = {}
    for call, level in calls:
        moment = MOMENT | {"distress": level, "channel": call.channel or 1}
        results[call.row] = Result(distress=level, speech_seconds=5.0, seconds=0.5, moments=[moment])
    return results


class Service:
    def __init__(self, folder):
        self.folder = folder
        self.work = folder / "work"

    def record(self, name, level):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.full((4000, 2), level), 8000)
        return file_digest(path)

    def table(self, *rows, header=HEADER):
        return write_table(self.folder / "calls.csv", [row.split(",") for row in rows], header)

    def run(self, *options, stages=STAGES):
        here("calls-begin", "calls", "--work", self.work, *options)
        return self.stages(*stages)

    def stages(self, *names):
        for name in names:
            here(f"{name}-calls", "--work", self.work, *["--nj=1"] * (name in ("diarise", "report")))
        return self.column("distress") if "score" in names else None

    def column(self, name, table="calls.csv"):
        return [row[name] for row in csv.DictReader((self.work / table).read_text("utf-8-sig").splitlines())]

    def scores(self, name):
        return [call[name] for call in json.loads((self.work / "exp/scores.json").read_bytes())["calls"]]

    def forget(self, name):
        here("forget-client", name, "--work", self.work, "--nj=1")

    def traces(self, *words):
        files = filter(Path.is_file, self.work.rglob("*"))
        contents = {path: os.fsencode(path.name) + path.read_bytes().lower() for path in files}
        return [(path, word) for path, content in contents.items() for word in words if word.encode() in content]


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr("emofactor.calls.jobs.diarised", diarised)
    monkeypatch.setattr("emofactor.calls.jobs._fetch_networks", lambda model, count: None)
    monkeypatch.setattr("emofactor.calls.timelines.unpacked", lambda settings, tree: settings["level"])
    monkeypatch.setattr("emofactor.calls.scoring.judge", judge)
    monkeypatch.delenv(HELD_BY_RUN, raising=False)
    (tmp_path / "service/work/.emofactor").mkdir(parents=True)
    (tmp_path / "service/work/.emofactor/lock").touch()
    umask = os.umask(0o022)
    yield Service(tmp_path / "service")
    os.umask(umask)


def new_release(monkeypatch):
    for module in ("timelines", "jobs"):
        monkeypatch.setattr(f"emofactor.calls.{module}.code_key", lambda: "a later release")


def test_repeated_and_unanswered_rows_keep_their_places_and_count_once(service):
    service.record("a.wav", 0.1)
    service.record("b.wav", 0.7)
    (service.folder / "empty.wav").write_bytes(bytes(44))
    rows = [
        "a.wav,A,2026-03-01,ANSWERED",
        "b.wav,A,2026-03-02,NO ANSWER",
        "b.wav,A,2026-03-03,ANSWERED",
        "b.wav,a,2026-03-03,ANSWERED",
        *(f"{name},B,2026-03-04,BUSY" for name in ("", "never.wav", "empty.wav")),
    ]
    table = service.table(*rows, header=(*HEADER[:3], "disposition"))
    assert service.run("--corpus", table) == ["0.1", "0.7", "0.7", "0.7", "", "", ""]
    assert service.column("error") == [""] * 4 + ["the call was not answered"] * 3
    assert service.scores("row") == [2, 4] and service.column("path", "moments.csv") == ["a.wav", "b.wav"]


def test_anonymous_callers_are_apart_and_their_figures_do_not_hang_on_their_rows(service, monkeypatch):
    rows = ["a.wav,anonymous,2026-03-01,", "b.wav,Unknown,2026-03-02,", "b.wav,anonymous,2026-03-02,"]
    service.record("a.wav", 0.1)
    digest = service.record("b.wav", 0.7)
    service.run("--corpus", service.table(*rows))
    assert service.scores("client") == ["anonymous (row 2)", "anonymous (row 3)"]
    assert not any(service.column("change"))
    for name in ("a.wav", "b.wav"):
        (service.folder / name).unlink()
    new_release(monkeypatch)
    assert service.run("--corpus", service.table(*reversed(rows))) == ["0.7", "0.7", "0.1"]
    service.forget("Anonymous (row 2)")
    assert service.column("distress") == ["0.1"] and not service.traces(digest, "b.wav")


def test_one_recording_and_channel_under_two_clients_is_an_error(service):
    service.record("a.wav", 0.1)
    shutil.copy(service.folder / "a.wav", service.folder / "copy.wav")
    rows = ["a.wav,A,2026-03-01,1", "copy.wav,B,2026-03-01,left", "a.wav,C,2026-03-01,2"]
    with pytest.raises(UserError, match="row 2: row 3 gives the same recording and channel to another client"):
        service.run("--corpus", service.table(*rows, "a.wav,D,2026-03-01,", "a.wav,E,2026-03-01,"))
    assert service.column("distress") == ["", "", "0.1", "0.1", "0.1"]


@pytest.mark.parametrize("written", ["audio/{}.wav", "{}.wav", "{}", "AUDIO\\{}.WAV", "{folder}/audio/{}.wav"])
def test_a_figure_outlives_its_recording_through_moves_models_releases_and_names(service, written, monkeypatch):
    def table(client):
        names = (written.format(name, folder=service.folder) for name in "ab")
        return service.table(*(f"{name},{client},2026-03-0{day}," for day, name in enumerate(names, 1)))

    service.record("audio/a.wav", 0.1)
    service.record("audio/b.wav", 0.7)
    service.run("--corpus", table("Anna"))
    (service.folder / "audio/b.wav").unlink()
    service = Service(service.folder.rename(service.folder.with_name("moved")))
    table("Anna")
    assert service.run("--model", OTHER_MODEL) == ["0.1", "0.7"]
    new_release(monkeypatch)
    service.work = service.work.rename(service.folder.parent / "elsewhere")
    table("Anna Berg")
    assert service.run() == ["0.1", "0.7"]
    assert service.scores("model") == [OTHER_MODEL.name, "general"]


def test_a_file_that_never_existed_gets_no_namesakes_figure(service):
    service.record("old/anna/call.wav", 0.7)
    service.run("--corpus", service.table("old/anna/call.wav,Anna,2026-03-01,"))
    shutil.rmtree(service.folder / "old")
    rows = ["new/x/call.wav,Anna,2026-03-01,", "new/y/call.wav,Anna,2026-03-02,", "new/ben/call.wav,Ben,2026-03-01,"]
    with pytest.raises(UserError, match=r"3 row\(s\)"):
        service.run("--corpus", service.table(*rows, "new/anna/call.wav,Anna,2026-03-01,"))
    assert service.column("distress") == ["", "", "", "0.7"]


def test_an_excerpt_exists_only_while_its_recording_does(service):
    def excerpts():
        return [path.name.split(".")[0] for path in (service.work / "report/excerpts").iterdir()]

    digest = service.record("a.wav", 0.7)
    service.run("--corpus", service.table("a.wav,A,2026-03-01,1"))
    assert excerpts() == [digest]
    (service.folder / "a.wav").unlink()
    assert service.run() == ["0.7"] and excerpts() == []
    service.record("a.wav", 0.7)
    assert service.run() == ["0.7"] and excerpts() == [digest]
    service.record("a.wav", 0.2)
    service.stages("report")
    assert excerpts() == []


def test_files_swapped_after_stage_0_get_their_own_figures(service):
    service.record("a.wav", 0.1)
    service.record("b.wav", 0.7)
    service.run("--corpus", service.table("a.wav,A,2026-03-01,1", "b.wav,B,2026-03-01,1"), stages=["prepare"])
    service.record("a.wav", 0.7)
    service.record("b.wav", 0.1)
    assert service.stages(*STAGES[1:]) == service.run() == ["0.7", "0.1"]


def test_a_file_that_changes_during_stage_1_is_not_stored_under_its_old_digest(service, monkeypatch):
    service.record("a.wav", 0.1)
    with monkeypatch.context() as patch, pytest.raises(UserError, match="changed during the run"):
        patch.setattr("emofactor.calls.jobs.diarised", lambda *given: service.record("a.wav", 0.7) and diarised(*given))
        service.run("--corpus", service.table("a.wav,A,2026-03-01,1"))
    service.record("a.wav", 0.1)
    assert service.run() == ["0.1"]


def test_a_folder_keeps_the_calls_that_were_deleted_and_follows_those_renamed(service):
    for name, level in (("Anna_2026-03-01", 0.1), ("Ana_2026-03-02", 0.7), ("Ben_2026-03-02", 0.3)):
        service.record(f"{name}.wav", level)
    with pytest.raises(UserError, match="is a folder"):
        service.run("--corpus", service.folder)
    assert service.run("--corpus", service.folder, "--pattern", "{client}_{date}") == ["0.7", "0.1", "0.3"]
    (service.folder / "Anna_2026-03-01.wav").unlink()
    (service.folder / "Ana_2026-03-02.wav").rename(service.folder / "Anna_2026-03-02.wav")
    assert service.run() == service.run() == ["0.1", "0.7", "0.3"]
    assert service.scores("client") == ["Anna", "Anna", "Ben"]
    (service.folder / "Anna_2026-03-02.wav").unlink()
    service.forget("anna")
    assert service.run() == ["0.3"] and not service.traces("anna", "ana_")


def test_one_side_can_be_given_for_all_calls(service):
    service.record("Anna_2026-03-01.wav", 0.1)
    service.run("--corpus", service.folder, "--pattern", "{client}_{date}", "--column", "channel=right")
    assert service.scores("channel") == [2]
    service.run("--corpus", service.table("Anna_2026-03-01.wav,Anna,2026-03-01,PJSIP/trunk-01"))
    assert service.scores("channel") == [2]


def test_the_work_directory_remembers_all_options_but_the_week(service, monkeypatch):
    weeks = []
    monkeypatch.setattr("emofactor.calls.page.write", lambda work, workers, week: weeks.append(week) or [])
    service.record("a.wav", 0.1)
    model = shutil.copy(model_file("general"), service.folder / "ours.h5")
    table = service.table("a.wav,A,2026-03-01", header=("path", "who", "date"))
    service.run("--corpus", table, "--column", "client=who", "--model", model, "--week", "8 March 2026")
    service = Service(service.folder.rename(service.folder.with_name("moved")))
    assert service.run("--corpus", service.folder / "calls.csv") == ["0.1"]
    assert service.scores("model") == ["ours.h5"] and weeks == ["2026-03-08", None]
    for option, cause in (("--week=3/4/2026", "ambiguous"), ("--column=who=client", "Ours come first")):
        with pytest.raises(UserError, match=cause):
            service.run(option)


def test_the_command_passes_its_options_to_the_recipe(service):
    digest = service.record("a.wav", 0.1)
    table = service.table("a.wav,A,2026-03-01", header=("the file", "who", "date"))
    marks = write_table(service.folder / "m.csv", [["", 1, 2, "", "A", "", "sad", "right", 0.9, digest]], MARKS)
    options = ["--column", "path=the file", "--column", "client=who", "--marks", marks, "--week", "2026-03-08"]
    done = emofactor("run", "calls", "--corpus", table, "--work", service.work, "--stop-stage=0", *options)
    assert "1 call(s) of 1 client(s); 1 mark(s)" in done.stderr


def test_nothing_is_left_of_a_client_with_a_history(service, capsys):
    digests = [service.record(f"zoe-{n}.wav", n / 10) for n in range(1, 5)]
    both = service.record("both.wav", 0.5)
    service.record("ben.wav", 0.6)
    ben = ["both.wav,Ben,2026-03-05,2", "ben.wav,Ben,2026-03-06,1"]
    rows = [f"zoe-{n}.wav,Zoe Maiden,2026-03-0{n},1" for n in (1, 2)]
    service.run("--corpus", service.table(*rows, "both.wav,Zoe Maiden,2026-03-05,1", *ben))
    rows = [f"zoe-{n}.wav,+442079460001,2026-03-0{n},1" for n in (2, 3)]
    service.run("--corpus", service.table(*rows, "zoe-4.wav,Ben,2026-03-04,1", *ben))  # a slip
    marked = [(digests[2], "'+442079460001"), (both, "Zoe Maiden"), (both, "Ben")]
    write_table(service.work / "marks.csv", [["", 1, 2, "", n, "", "sad", "right", 1, d] for d, n in marked], MARKS)
    with pytest.raises(UserError, match="not a date"):
        service.run("--corpus", service.table("zoe-4.wav,020 7946 0001,2026-03-04,1", "zoe-9.wav,02079460001,x,", *ben))

    service.forget("+44 20 7946 0001")
    assert not service.traces("zoe", "79460001", "7946 0001", f"{both}.1", *digests)
    assert not list(service.work.glob(f"exp/timelines/{both}*"))
    assert service.column("distress") == ["0.5", "0.6"] and service.column("speaker", "marks.csv") == ["Ben"]
    assert [len(marks) for marks in service.scores("marks")] == [1, 0]
    for name in ("Zoe Maiden", "Bem"):
        with pytest.raises(UserError, match="nothing is stored") as caught:
            service.forget(name)
        assert "ben" not in str(caught.value).lower() and not service.traces(name.lower() + "'", "zoe")
    assert service.run("--corpus", service.table(*ben)) == ["0.5", "0.6"]


def test_forgetting_spares_a_client_whose_rows_were_dropped_or_who_took_over_a_call(service):
    for name, level in (("both", 0.1), ("ben", 0.2), ("slip", 0.3)):
        service.record(f"{name}.wav", level)
    ben = "ben.wav,Ben,2026-03-02,"
    rows = ["both.wav,Anna,2026-03-01,", "both.wav,Ben,2026-03-01,", ben, "slip.wav,Carl,2026-03-01,"]
    service.run("--corpus", service.table(*rows))
    service.run("--corpus", service.table(rows[0], "slip.wav,Dora,2026-03-01,"))
    service.forget("Anna")
    with pytest.raises(UserError, match="gives its calls another: row 3"):
        service.forget("Carl")
    assert not service.traces("carl", "anna")
    for name in ("ben", "slip"):
        (service.folder / f"{name}.wav").unlink()
    assert service.run("--corpus", service.table(ben, "slip.wav,Dora,2026-03-01,")) == ["0.2", "0.3"]


def test_marks_are_merged_and_the_later_counts(service, monkeypatch, caplog):
    def marks(path, *rows):
        return write_table(path, [["", at, 9, "", "A", "", "sad", mark, 0.8, digest] for at, mark in rows], MARKS)

    def kept():
        return [(mark["start"], mark["mark"]) for mark in service.scores("marks")[0]]

    digest = service.record("a.wav", 0.1)
    marks(service.work / "marks.csv", (1, "right"), (2, "right"), (3, "right"))
    service.run("--corpus", service.table("a.wav,A,2026-03-01,1"))
    first = marks(service.folder / "first.csv", (1, "not the client"), (2, "false alarm"))
    second = marks(service.folder / "second.csv", (1, ""))
    service.run("--marks", first, "--marks", second)
    first.unlink()
    (service.folder / "a.wav").unlink()
    new_release(monkeypatch)
    service.run()  # marks.csv is still there
    assert kept() == [(2, "false alarm"), (3, "right")]

    # As Excel saves it in Germany.
    rows = [MARKS, (service.folder / "a.wav", "3,00", 9, "", "'A", "01.03.2026", "sad", "False alarm", "0,8", "1E+19")]
    rows.append(("/other.wav", 1, 2, "", "Z", "", "sad", "right", "", "f" * 20))
    second.write_text("".join(";".join(map(str, row)) + "\r\n" for row in rows), "utf-8-sig")
    service.run("--marks", second)
    assert kept() == [(2, "false alarm"), (3, "false alarm")] and "1 mark(s) are of no call" in caplog.text
    assert service.scores("marks")[0][1]["distress"] == 0.8
    with pytest.raises(UserError, match="row 2: 'maybe' is no mark"):
        service.run("--marks", marks(second, (1, "maybe")))
