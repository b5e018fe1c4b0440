"""The job lists are what runs: planned once, edited by the user, or written by hand."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from emofactor import UserError
from emofactor.recipe.plan import Plan
from emofactor.run import lines
from emofactor.stages import STAGES
from emofactor.stages.options import parse_job
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from helpers import ROOT, SMALL, STORED, archives, emofactor, here, results, write_config

COMMANDS = [name for name, stage in STAGES.items() if not stage.part_of]
QUICK = {"augmentation": [], "systems": {"ivector-gb": {"calibration_folds": 0}}}


def run(work, *commands):
    for command in commands:
        here(command, "--work", work, "--nj", 1)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def mixtures(work):
    return len(archive.read(work / "exp/custom/03/ivector/ubm.h5")[1]["ubm"]["weights"])


@pytest.fixture
def work(study, tmp_path):
    """Prepared, and not yet planned."""
    config = write_config(tmp_path / "small.yaml", SMALL, QUICK)
    options = ["--corpus", study.table, "--config", config, "--systems", "ivector-gb", "--nj", 1]
    here("prepare", "custom", "--work", tmp_path / "a work", *options)
    return tmp_path / "a work"


def test_a_run_plans_at_stage_0_and_for_its_report_and_a_rerun_not_at_all(work, monkeypatch):
    planners = []
    make_plan = Plan.__init__

    def counted(plan, *arguments):
        planners.append(command)
        make_plan(plan, *arguments)

    monkeypatch.setattr(Plan, "__init__", counted)
    for command in ["validate", *COMMANDS, "report"] * 2:
        run(work, command)
    assert planners == ["validate", "report"]
    assert results(work) and (work / "models/ivector-gb.h5").exists()
    for command in STAGES:  # or they would run one by one, each in a shell
        assert not [line for line in lines.read(work / f"log/{command}.jobs", parse_job) if isinstance(line, str)]


def test_an_edited_list_runs_and_is_reported_and_outlives_a_new_plan(work, tmp_path):
    run(work, "validate", "extract-features")
    edit(listed := work / "log/train-ubm.jobs", "--mixtures 8", "--mixtures 4")
    mine = listed.read_text()
    emofactor("--work", work, command=[ROOT / "steps/ubm.sh"], env={"EMOFACTOR_PYTHON": sys.executable})
    run(work, "validate", *COMMANDS, "report")
    assert mixtures(work) == 4
    assert all("log/train-ubm.jobs" in row["notes"][-1] for row in results(work).values())
    assert "train-ubm.jobs" in (work / "RESULTS.md").read_text()

    write_config(tmp_path / "small.yaml", SMALL, QUICK, {"representations": {"ivector": {"ubm": {"iterations": 1}}}})
    for command in ("validate", "score"):
        with pytest.raises(UserError, match=r"train-ubm\.jobs was edited, and the plan has changed"):
            run(work, command)
    assert listed.read_text() == mine
    listed.unlink()
    run(work, "train-ubm")
    assert mixtures(work) == 8 and not list(work.glob("log/*.planned"))


def test_a_line_given_to_the_shell_or_taken_out_leaves_nothing_stale(work):
    run(work, "validate", "extract-features", "train-ubm")
    listed = work / "log/train-ubm.jobs"
    (line,) = [line for line in listed.read_text().splitlines() if "/03/ivector/" in line]
    edit(listed, line, "env " + line.replace("--mixtures 8", "--mixtures 2"))
    run(work, "train-ubm", "accumulate-stats")
    assert mixtures(work) == 2
    edit(listed, "env ", "# ")
    (work / "exp/custom/03/ivector/ubm.h5").unlink()
    for command in ("train-ubm", "accumulate-stats"):
        with pytest.raises(UserError, match="it needs a line that writes this file"):
            run(work, command)


def test_a_work_directory_with_the_records_of_release_0_2_goes_on(work):
    run(work, "validate", "extract-features", "train-ubm")
    claims, expected = WorkDir(work).ledger.claims, archives(work)
    for name in archives(work, "ubm"):  # as other code would have made them
        header, tree = archive.read(work / "exp" / name)
        archive.write(work / "exp" / name, archive.Header("ubm", "older", header.settings), tree)
    ordered = {name: [mark] for name, (mark, _) in archives(work).items()}
    plain = [f"{marks[0]} {name}" for name, marks in claims.items() if not name.endswith((".h5", ".jobs"))]
    (work / "exp/.ledger.json").write_text(json.dumps({"ordered": ordered, "seen": {}, "users": {}}))
    (work / ".emofactor/written").write_text("\n" + "\n".join(plain))
    (work / ".emofactor/ledger").unlink()
    edit(work / "log/train-ubm.jobs", " train-ubm ", "  train-ubm ")
    run(work, "prepare", "extract-features", "train-ubm")
    assert archives(work) == expected and not list(work.glob("log/*.planned"))


def test_a_list_written_by_hand_runs_anywhere_and_redoes_only_what_is_outdated(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.jobs").write_text(
        f"# Two UBMs\n\nemofactor extract-features --features=mfcc12 {shlex.quote(str(study.table))} 'my feats.h5'\n"
        "printf '%s\\n' 1-0-0 2-0-0 >few.list\n"
        'emofactor train-ubm --mixtures 2 --utterances few.list \\\n  "my feats.h5" a.h5  # a small one\n'
        "emofactor train-ubm --mixtures 4 'my feats.h5' b.h5\n"
        "ls *.h5 >made.txt\n"
    )
    here("run-jobs", "mine.jobs", "--nj", 1)
    assert Path("made.txt").read_text().splitlines() == ["a.h5", "b.h5", "my feats.h5"]
    before = Path("a.h5").stat().st_mtime_ns
    edit(Path("mine.jobs"), "--mixtures 4", "--mixtures 8")
    here("run-jobs", "mine.jobs", "--nj", 1)
    assert Path("a.h5").stat().st_mtime_ns == before
    assert len(archive.read(Path("b.h5"))[1]["ubm"]["weights"]) == 8
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".h5"} == {"mine.jobs", "few.list", "made.txt"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("false | cat", "ended with status 1: false"),
        ("echo 'open", "ended with status 2"),
        ("emofactor train-ubm --mixtures many feats.h5 ubm.h5", "ended with status 2"),
        ("emofactor train-ubm gone.h5 ubm.h5", "gone.h5: no such file"),
        ("emofactor train-ubm feats.h5 mine.jobs", "mine.jobs exists, and is no archive"),
    ],
)
def test_a_bad_line_stops_the_list_and_harms_nothing(tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "v2/features.h5", "feats.h5")
    Path("mine.jobs").write_text(text := f"{line}\ntouch later\n")
    with pytest.raises(UserError, match=message):
        here("run-jobs", "mine.jobs", "--nj", 1)
    assert not Path("later").exists() and Path("mine.jobs").read_text() == text


def test_make_model_replaces_its_own_model_and_no_other(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here("extract-features", "--features", "functionals", study.table, "feats.h5", "--nj", 1)
    for scaling in ("length", "standard"):
        here("train-backend", "--scaling", scaling, "feats.h5", study.table, "backend.h5", "--nj", 1)
        here("make-model", "backend.h5", "light.h5")
        assert archive.read_header(Path("light.h5")).settings["classifier"]["scaling"] == scaling
    shutil.copy("light.h5", "kept.h5")
    others = [(Path("kept.h5"), "other.h5")]
    others += [(STORED / f"v2/model-{name}.h5", "light.h5") for name in ("adapted", "light")]
    for source, name in others:
        shutil.copyfile(source, name)
        with pytest.raises(UserError, match="a model that this command did not make"):
            here("make-model", "backend.h5", name)
        assert Path(name).read_bytes() == source.read_bytes()
