"""A work directory that release 0.2.0 wrote. Its recordings are gone, and `general` has been trained again since."""

import csv
import json
import shutil

import pytest

from helpers import STORED, here

MADE_AT = "/srv/calls"


def figures(work):
    rows = csv.DictReader((work / "calls.csv").read_text(encoding="utf-8").splitlines())
    return [float(row[name]) for row in rows for name in ("distress", "change", "speech_seconds") if row[name]]


@pytest.fixture
def work(tmp_path):
    folder = shutil.copytree(STORED / "v2/calls", tmp_path / "calls")
    for name in (".emofactor/calls.json", ".emofactor/recordings.json", "data/calls.json"):
        path = folder / "results" / name
        path.write_text(path.read_text().replace(MADE_AT, str(folder)))
    return folder / "results"


def test_it_keeps_its_figures(work):
    expected = figures(work)
    for command in ("report-calls", "prepare-calls", "diarise-calls", "score-calls") * 2:
        here(command, "--work", work)
    assert len(expected) == 10 and figures(work) == pytest.approx(expected, abs=2e-4)


def test_a_client_can_be_forgotten_in_it(work):
    traces = [b"Anna", b"anna", *map(str.encode, json.loads((work / ".emofactor/owners.json").read_text())["anna"])]
    here("forget-client", "Anna", "--work", work)
    for path in (path for path in work.rglob("*") if path.is_file()):
        assert not [trace for trace in traces if trace in path.name.encode() + path.read_bytes()], path
    assert len(figures(work)) == 5
