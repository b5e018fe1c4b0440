"""Work directories that releases wrote, in another folder. Their recordings are gone, and stage 1 has changed since."""

import csv
import json
import shutil

import pytest

from helpers import STORED, here

STAGES = ("prepare-calls", "diarise-calls", "score-calls", "report-calls")


def figures(work, names=("distress", "change", "speech_seconds")):
    rows = csv.DictReader((work / "calls.csv").read_text(encoding="utf-8").splitlines())
    return [float(row[name]) for row in rows for name in names if row[name]]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    def copy(version):
        folder = shutil.copytree(STORED / version / "calls", tmp_path / "calls")
        options = {"corpus": str(folder / "calls.csv"), "model": "general"}  # as --corpus does
        (folder / "results/.emofactor/calls.json").write_text(json.dumps(options))
        return folder / "results"

    for module in ("jobs", "timelines"):
        monkeypatch.setattr(f"emofactor.calls.{module}.code_key", lambda: "a later release")
    return copy


def run(work, *commands):
    for command in commands:
        here(command, "--work", work)


def test_release_0_2_keeps_its_figures(stored):
    work = stored("v2")
    expected = figures(work)
    run(work, "report-calls", *STAGES, *STAGES)
    assert len(expected) == 10 and figures(work) == expected
    calls = json.loads((work / "exp/scores.json").read_bytes())["calls"]
    assert {call["model"] for call in calls} == {"an earlier model"}
    assert not list((work / "report/excerpts").iterdir())


def test_figures_are_kept_although_the_clients_are_now_told_apart_otherwise(stored):
    work = stored("v3")
    expected = figures(work, ["distress", "speech_seconds"])
    assert figures(work, ["change"])  # of one anonymous caller against another
    run(work, *STAGES, *STAGES)
    assert len(expected) == 12 and figures(work, ["distress", "speech_seconds"]) == expected
    assert not figures(work, ["change"])


@pytest.mark.parametrize("first", [(), STAGES])
@pytest.mark.parametrize(
    ("version", "client", "names", "left"),
    [
        ("v2", "Anna", ["anna"], 2),
        ("v3", "+44 (0)20 7946 0001", ["+442079460001", "020 7946 0001"], 4),
        ("v3", "山田　太郎", ["山田 太郎", "山田太郎"], 4),
        ("v3", "anonymous", ["anonymous"], 4),
    ],
)
def test_a_client_can_be_forgotten_in_them(stored, version, client, names, left, first):
    work = stored(version)
    owners = json.loads((work / ".emofactor/owners.json").read_bytes())
    traces = [digest for name in names for digest in owners[name]]
    if client != "anonymous":  # that is also a field of every call
        traces += [*names, *(json.dumps(name)[1:-1] for name in names)]
    run(work, *first)
    here("forget-client", client, "--work", work)
    for path in (path for path in work.rglob("*") if path.is_file()):
        content = (path.name.encode() + path.read_bytes()).lower()
        assert not [trace for trace in traces if trace.encode() in content], path
    assert len(figures(work, ["distress"])) == left
