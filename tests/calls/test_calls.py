"""The calls recipe on simulated calls of real speech."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from emofactor import UserError, load_model
from emofactor.calls.diarisation import diarised
from emofactor.corpora import librispeech, ravdess
from helpers import REAL, ROOT, emofactor, here, needs, needs_corpora, write_table

sys.path.insert(0, str(ROOT / "benchmarks/calls"))
import simulate
from error_rate import errors, read_rttm

MODEL = "general"
SHELL = {"command": [ROOT / "recipes/calls/run.sh"], "env": {"EMOFACTOR_PYTHON": sys.executable}}
HEADER = ["path", "client", "date", "channel", "note"]
MARKUP = '</script><img src=x onerror="document.title=1"> & Ōno'
MUSIC = "/usr/share/asterisk/moh/macroform-cold_day.wav"  # of Debian's asterisk-moh-opsound-wav
ACTORS = {"Anna": "02", MARKUP: "01", "=Carl": "03"}

pytestmark = [
    needs_corpora("ravdess", "librispeech"),
    pytest.mark.skipif(not os.path.isfile(MUSIC), reason="needs music"),
]


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def stages(work, table, *commands):
    """In this process, for a work directory that run.sh has begun."""
    (work / ".emofactor/calls.json").write_text(json.dumps({"corpus": str(table), "model": MODEL}))
    for command in commands or ("prepare", "diarise", "score", "report"):
        here(f"{command}-calls", "--work", work)
    return rows_of(work / "calls.csv")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Three clients of one carer, twice each. Anna is angry in her second call, and Carl has a channel of his own."""
    folder, rng = tmp_path_factory.mktemp("a service"), np.random.default_rng(0)
    acted, read = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for u in sorted(ravdess.read(REAL["ravdess"]).utterances):
        if u.subset == "strong" and u.emotion != "calm":
            acted[u.speaker][u.emotion].append(u)
    for u in sorted(librispeech.read(REAL["librispeech"]).utterances):
        read[u.speaker].append(u)
    music, rows, truth = soundfile.read(MUSIC)[0], [], {}
    for number, (client, actor) in enumerate(ACTORS.items()):
        for week in range(2):
            emotion, apart = "angry" * ((client, week) == ("Anna", 1)), client == "=Carl"
            extras = read["533"] if apart and week else None, music if client == MARKUP and week else None
            sides, truth[name := f"{number}-{week}.wav"] = simulate.call(
                acted[actor], read["2414"], *extras, emotion, rng, 3
            )
            samples = sides if apart else sides.sum(axis=1)
            soundfile.write(folder / name, 0.9 * samples / np.abs(samples).max(), simulate.RATE, "ULAW")
            rows.append([name, client, f"{2 + number + 7 * week} March 2026", "left" * apart, "a, b"])
    table, work = write_table(folder / "calls.csv", rows, HEADER), folder / "work/calls"
    emofactor("--corpus", "calls.csv", "--nj", 1, cwd=folder, **SHELL)
    return SimpleNamespace(folder=folder, rows=rows, truth=truth, table=table, work=work, acted=acted)


@pytest.fixture
def work(service, tmp_path):
    return shutil.copytree(service.work, tmp_path / "work")


def listed(service, tmp_path, rows, header=HEADER):
    return write_table(tmp_path / "new.csv", [[service.folder / row[0], *row[1:]] for row in rows], header)


def test_the_angry_call_is_found_from_the_clients_speech_alone(service):
    calls = rows_of(service.work / "calls.csv")
    assert list(calls[0]) == [*HEADER, "distress", "change", "speech_seconds", "error", "unscored_seconds"]
    assert [(row["path"], row["note"], row["error"]) for row in calls] == [(row[0], "a, b", "") for row in service.rows]
    assert calls[-1]["client"] == "'=Carl"
    assert max(calls, key=lambda row: float(row["distress"])) is calls[1]
    assert [bool(row["change"]) for row in calls] == [False, True] * 3 and float(calls[1]["change"]) > 0.3
    top = max(rows_of(service.work / "moments.csv"), key=lambda row: float(row["distress"]))
    assert list(top) == ["path", "client", "start", "end", "channel", "emotion", "distress"]
    middle = (float(top["start"]) + float(top["end"])) / 2
    assert any(start - 0.3 < middle < end + 0.3 for start, end, _, emotion in service.truth["0-1.wav"] if emotion)
    total = np.zeros(4)
    for call in json.loads((service.work / "exp/scores.json").read_bytes())["calls"]:
        own = [event[:3] for event in service.truth[call["written"]] if event[2] == "client"]
        total += errors(own, [(a, b, "client") for a, b, *scored in call["timeline"] if scored])
    speech, missed, false, _ = total
    assert missed < 0.15 * speech and false < 0.1 * speech


def test_only_the_owner_can_read_the_work_directory(service):
    assert not [path for path in [service.work, *service.work.rglob("*")] if path.stat().st_mode & 0o077]


def test_a_timeline_names_the_speakers_of_one_channel(service, tmp_path):
    rttm = tmp_path / "call.rttm"
    here("predict", MODEL, service.folder / "1-1.wav", "--timeline", "--rttm", rttm)
    truth = [event[:3] for event in service.truth["1-1.wav"] if event[2] != "music"]
    speech, *wrong = errors(truth, read_rttm(rttm), overlap=False)
    assert {name for *_, name in read_rttm(rttm)} == {"speaker1", "speaker2"} and sum(wrong) < 0.2 * speech


def test_a_rerun_scores_only_new_calls_and_a_bad_row_costs_only_itself(service, work, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in (work / "exp/timelines").iterdir()}
    samples, rate = soundfile.read(service.folder / "2-0.wav")
    start = int(next(event[0] for event in service.truth["2-0.wav"] if event[2] == "client") * rate)
    soundfile.write(tmp_path / "short.wav", samples[start : start + 2 * rate], rate)
    soundfile.write(tmp_path / "music.wav", soundfile.read(MUSIC, 20 * rate)[0], rate)
    (tmp_path / "bad.wav").write_text("no")
    new = [[tmp_path / f"{name}.wav", "=Carl", "2026-03-20", "1", ""] for name in ("short", "music", "bad", "gone")]
    table = listed(service, tmp_path, [*service.rows, *new, ["0-0.wav", "Anna", "03/04/2026", "", ""]])
    with pytest.raises(UserError, match=r"3 row\(s\) could not be used"):
        stages(work, table)
    calls = rows_of(work / "calls.csv")
    assert [list(row.values())[1:] for row in calls[:6]] == [
        list(row.values())[1:] for row in rows_of(service.work / "calls.csv")
    ]
    for row, cause in zip(calls[6:], ["needs 3 s", "no speech", "bad.wav", "no such file", "ambiguous"], strict=True):
        assert cause in row["error"] and not row["distress"]
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert len(list((work / "exp/timelines").iterdir())) == len(before) + 2


def test_a_client_and_their_only_carer_are_told_apart_by_a_profile_and_not_by_a_guess(service, work, tmp_path):
    anna = [row[:3] for row in service.rows[:2]]
    assert all("cannot tell" in row["error"] for row in stages(work, listed(service, tmp_path, anna, HEADER[:3])))
    load_model(MODEL).enroll(service.acted["02"]["neutral"]).save(tmp_path / "anna.h5")
    rows = [[*row, "anna.h5"] for row in [*anna, ["1-0.wav", "Anna", "2026-03-20"]]]
    *own, strangers = stages(work, listed(service, tmp_path, rows, [*HEADER[:3], "profile"]))
    assert float(own[1]["distress"]) > float(own[0]["distress"]) and "cannot tell" in strangers["error"]


def test_a_channel_is_believed_of_one_side_and_not_of_a_mix(service, work, tmp_path):
    samples, rate = soundfile.read(service.folder / "0-0.wav")
    soundfile.write(tmp_path / "twice.wav", np.c_[samples, samples], rate)
    soundfile.write(tmp_path / "side.wav", soundfile.read(service.folder / "2-0.wav")[0][:, 0], rate)
    rows = [[tmp_path / f"{name}.wav", name, "2026-03-02", "1", ""] for name in ("twice", "side")]
    mix, side = stages(work, listed(service, tmp_path, rows))
    assert "cannot tell" in mix["error"] and side["distress"]


@needs("distributed", "dask_jobqueue")
def test_a_killed_run_goes_on_and_a_cluster_changes_nothing(service, work, tmp_path):
    for path in sorted((work / "exp/timelines").iterdir())[:3]:
        path.unlink()
    (work / "calls.csv").unlink()
    options = ["--corpus", service.table, "--model", MODEL, "--work", work]
    run = subprocess.Popen([*SHELL["command"], *options, "--nj=1"], env=os.environ | SHELL["env"], process_group=0)
    while run.poll() is None and len(list((work / "exp/timelines").glob("*.h5"))) < 4:
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL and not (work / "calls.csv").exists()
    (cluster := tmp_path / "cluster.yaml").write_text("type: local\njobs: 1\ncores: 2\n")
    assert " new recording" in emofactor("run", "calls", *options, "--cluster", cluster, "--nj=2").stderr
    for name in ("calls.csv", "moments.csv", "report.html"):
        assert (work / name).read_bytes() == (service.work / name).read_bytes()


def test_forgetting_a_client_leaves_nothing_of_them(service, work):
    calls = json.loads((work / "data/calls.json").read_bytes())["calls"]
    traces = [b"Anna", b"anna", b"0-0.wav", b"0-1.wav", *(call["digest"].encode() for call in calls[:2])]
    with pytest.raises(UserError, match="nothing is stored under this name"):
        here("forget-client", "Ana", "--work", work)
    here("forget-client", " ANNA", "--work", work)
    for path in filter(os.path.isfile, work.rglob("*")):
        assert not [trace for trace in traces if trace in os.fsencode(path.name) + path.read_bytes()], path
    assert len(rows_of(work / "calls.csv")) == len(list((work / "exp/timelines").iterdir())) == 4


def test_the_table_is_never_written_over(service):
    before = service.table.read_bytes()
    done = emofactor("--corpus", service.table, "--model", MODEL, "--work", service.folder, ok=False, **SHELL)
    assert "calls.csv" in done.stderr and service.table.read_bytes() == before


def test_memory_does_not_grow_with_a_calls_length(service, tmp_path, monkeypatch):
    monkeypatch.setattr("emofactor.data.audio.MAX_UTTERANCE_SECONDS", 60)  # up to there, a call is held in memory
    monkeypatch.setattr("emofactor.speech.finding.CHUNK_SECONDS", 30)
    samples, rate = soundfile.read(service.folder / "2-0.wav")
    model, peaks = load_model(MODEL), []
    for minutes in (0.1, 2, 10):  # the first loads the networks
        soundfile.write(path := tmp_path / "long.wav", np.resize(samples, (int(60 * minutes * rate), 2)), rate, "ULAW")
        tracemalloc.start()
        segments = diarised(model, str(path), 1)[1].get("stretches", ())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(segments) > 5 * minutes
    assert peaks[2] < 1.2 * peaks[1]
