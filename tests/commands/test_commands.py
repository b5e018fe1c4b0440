"""The shell stages and the commands, each in a process of its own."""

import csv
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from emofactor.store.rows import Rows
from helpers import ROOT, emofactor, results, say, write_table


def test_help_loads_no_numerical_library():
    imports = emofactor("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "h5py", "sklearn", "torch", "soundfile"}


def test_the_demo_runs_from_any_folder_and_is_marked_synthetic(tmp_path):
    (here := tmp_path / "a folder").mkdir()
    script = {"command": [ROOT / "recipes/demo/run.sh"], "cwd": here, "env": {"EMOFACTOR_PYTHON": sys.executable}}
    first = emofactor(**script)
    rows = results(work := here / "work/demo")
    assert "SYNTHETIC" in first.stdout
    assert all(
        row["synthetic"] and row["paper"] is None and row["n"] == 120 and row["accuracy"] > 70 for row in rows.values()
    )
    assert {path.stem for path in (work / "log").iterdir()} >= {
        "prepare",
        "extract-features",
        "train-ubm",
        "score",
        "report",
    }
    stamps = {path: path.stat().st_mtime_ns for folder in ("exp", "models") for path in (work / folder).rglob("*.h5")}
    second = emofactor(**script)
    assert second.stdout == first.stdout
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert "━" in first.stderr
    assert "━" not in second.stderr


def test_a_later_stage_names_the_stage_that_is_missing_or_outdated(own_study, tmp_path):
    work = tmp_path / "work"
    arguments = own_study.arguments(work, "ef-elm")

    def complaint(stage):
        return emofactor(*arguments, "--stage", stage, ok=False).stderr

    assert "--stage 0" in complaint(3)
    emofactor(*arguments, "--stop-stage", 1)
    assert "--stage 2" in (message := complaint(5))
    assert str(work / "log/extract-factors.log") in message
    (elsewhere := tmp_path / "elsewhere").mkdir()
    emofactor("--work", work, command=[ROOT / "steps/ubm.sh"], cwd=elsewhere, env={"EMOFACTOR_PYTHON": sys.executable})
    emofactor("run", "custom", "--work", work, "--stage", 3)  # the other options are remembered
    say(own_study.folder / own_study.rows[0][0], 1, "angry", 9)
    assert "--stage 1" in complaint(7)
    write_table(own_study.table, own_study.rows[1:])
    assert "--stage 0" in complaint(1)


@pytest.fixture(scope="module")
def exported(study, tmp_path_factory):
    plan = study.run(tmp_path_factory.mktemp("export") / "work", "", "ivectors", background=[])
    training = plan.final_training()
    frames = Rows.of(plan.chains.features("sdc112", training.utterances), None).frames()
    vectors = Rows.of(plan.vectors_of("ivector", "speech"), None).table("vectors")
    return plan.work.root, training.utterances.column("id"), {"sdc112": frames, "ivector": vectors}


@pytest.mark.skipif(not shutil.which("copy-feats"), reason="needs Kaldi's programs")
@pytest.mark.parametrize(("name", "program"), [("sdc112", "copy-feats"), ("ivector", "copy-vector")])
@pytest.mark.parametrize("form", ["ark", "scp"])
def test_kaldi_reads_what_we_export(exported, tmp_path, name, program, form):
    work, ids, expected = exported
    emofactor("export", name, "--work", work, "--output", tmp_path / "out.ark")
    text = subprocess.run(
        [program, f"{form}:{tmp_path}/out.{form}", "ark,t:-"], capture_output=True, text=True, check=True
    ).stdout
    entries = [entry.split("[") for entry in text.split("]")[:-1]]
    assert [key.strip() for key, _ in entries] == ids
    for (_, values), array in zip(entries, expected[name], strict=True):
        assert_allclose(np.loadtxt(values.strip().splitlines()), array, rtol=1e-5, atol=1e-6)


def test_export_to_csv_never_overwrites(exported, tmp_path):
    work, ids, expected = exported
    emofactor("export", "ivector", "--work", work, "--output", output := tmp_path / "out.csv")
    _, *rows = csv.reader(output.read_text().splitlines())
    assert [row[0] for row in rows] == ids
    assert_allclose(np.array([row[1:] for row in rows], np.float32), expected["ivector"])
    assert "exists" in emofactor("export", "ivector", "--work", work, "--output", output, ok=False).stderr


def test_the_walkthrough_runs_as_printed(study, tmp_path):
    """Its commands, on a spreadsheet and recordings with the names that it uses."""
    import openpyxl

    book = openpyxl.Workbook()
    for row in [["path", "speaker", "emotion"], *study.rows]:
        book.active.append(row)
    book.save(tmp_path / "study.xlsx")
    for take in range(3):
        say(tmp_path / "anna" / f"{take}.wav", 7, "neutral", take)
    say(tmp_path / "calls" / "monday.wav", 7, "sad", 0, syllables=12)
    blocks = (ROOT / "docs/training.md").read_text(encoding="utf-8").split("```bash\n")[1:]
    script = "\n".join(block.partition("```")[0] for block in blocks)
    # As on a bare installation, where the default systems are these two.
    (tools := tmp_path / "bin").mkdir()
    (tools / "emofactor").write_text(
        f'#!/bin/sh\n[ "$1" = run ] && set -- "$@" --systems ef-gb,light\nexec "{sys.executable}" -m emofactor "$@"\n'
    )
    (tools / "emofactor").chmod(0o755)
    done = emofactor(
        "-euc", script, command=["bash"], cwd=tmp_path, env={"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    )
    assert "calls/monday.wav" in done.stdout
    assert "sad" in (tmp_path / "monday.txt").read_text()
    assert (tmp_path / "monday.png").stat().st_size > 1000
