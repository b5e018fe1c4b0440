"""Edited scripts run, users' archives are taken up, and nothing stale passes for fresh."""

import shutil
import sys

import h5py
import numpy as np
import pytest

import emofactor as package
from emofactor import UserError
from emofactor.stages import STAGES
from emofactor.store import archive
from helpers import ROOT, SMALL, emofactor, here, results, say, write_config, write_table

COMMANDS = [*(name for name, stage in STAGES.items() if not stage.part_of), "report"]
SHELL = {"EMOFACTOR_PYTHON": sys.executable}
QUICK = {"augmentation": [], "systems": {"ivector-gb": {"calibration_folds": 0}}}


def prepare(work, corpus, config, systems="ivector-gb"):
    here("prepare", "custom", "--work", work, "--corpus", corpus, "--config", config, "--systems", systems, "--nj", 1)


def stages(work, first="extract-features"):
    for command in COMMANDS[COMMANDS.index(first) :]:
        here(command, "--work", work, "--nj", 1)


@pytest.fixture
def project(own_study):
    """A folder with audio, list.csv, small.yaml and a finished work/."""
    write_table(own_study.table, [[path.removeprefix(f"{own_study.folder}/"), *rest] for path, *rest in own_study.rows])
    write_config(own_study.config, SMALL, QUICK)
    prepare(own_study.folder / "work", own_study.table, own_study.config)
    stages(own_study.folder / "work")
    return own_study.folder


def test_a_copied_recipe_runs_as_edited_with_a_program_of_the_users_own(study, tmp_path):
    recipe = shutil.copytree(ROOT / "recipes/custom", tmp_path / "some where/mine")
    (recipe / "recipe.yaml").write_text("given: {name: custom, readers: custom}\ntasks: {custom: ef-elm}\n")
    shutil.copytree(ROOT / "steps", recipe / "steps")
    with (recipe / "steps/ubm.sh").open("a") as script:
        script.write('touch "$EMOFACTOR_WORK/edited step"\n')
    (recipe / "score.py").write_text(
        "import h5py, pathlib, sys\n"
        "for fold in pathlib.Path(sys.argv[1], 'exp/custom').iterdir():\n"
        "    keys = (fold / 'test.list').read_text().split()\n"
        "    with h5py.File(fold / 'ef-elm.pooled/scores.h5', 'w') as file:\n"
        "        file.attrs.update(format='emofactor', format_version=2, kind='scores')\n"
        "        file.update(utterances=keys, classes=['angry', 'sad'], scores=[[0.0, 1.0]] * len(keys))\n"
    )
    own_stage = 'stage 6 emofactor train-backend\nstage 6 python "$recipe_folder/score.py" "$work"'
    (recipe / "run.sh").write_text((recipe / "run.sh").read_text().replace("stage 6 steps/scoring.sh", own_stage))
    options = ["--corpus", study.table, "--background", study.background, "--config", study.config]
    emofactor(*options, command=[recipe / "run.sh"], cwd=tmp_path, env=SHELL)
    assert (tmp_path / "work/mine/edited step").exists()
    (row,) = results(tmp_path / "work/mine").values()
    assert row["recall"] == {"angry": 0, "happy": 0, "neutral": 0, "sad": 100}
    assert "4 archive(s) that the recipe did not make" in row["notes"][-1]


def test_an_archive_replaced_by_hand_is_kept_and_redoes_what_follows(project):
    work, fold = project / "work", project / "work/exp/custom/03"
    others, scores = (work / "exp/custom/02/ivector/tv.h5").stat(), (fold / "ivector-gb.none/scores.h5").read_bytes()
    with h5py.File(fold / "ivector/ubm.h5", "r+") as file:
        file["ubm/variances"][...] *= 2
    mine = (fold / "ivector/ubm.h5").read_bytes()
    with pytest.raises(UserError, match=r"stats\.h5, from stage 3, is missing or outdated"):
        stages(work, "report")
    stages(work)
    assert (fold / "ivector/ubm.h5").read_bytes() == mine
    assert (fold / "ivector-gb.none/scores.h5").read_bytes() != scores
    assert (work / "exp/custom/02/ivector/tv.h5").stat().st_mtime_ns == others.st_mtime_ns
    write_config(project / "small.yaml", SMALL, QUICK, {"representations": {"ivector": {"ubm": {"iterations": 1}}}})
    with pytest.raises(UserError, match=r"ubm\.h5 is your own, and its inputs or settings have changed"):
        stages(work)


def test_a_model_that_heard_the_test_speaker_gives_no_figure(project):
    shutil.copyfile(project / "work/exp/custom/02/ivector/ubm.h5", project / "work/exp/custom/03/ivector/ubm.h5")
    with pytest.raises(UserError, match="trained on 12 of the recordings that it tests"):
        stages(project / "work")


def test_an_edited_back_end_redoes_its_own_stage_and_a_comment_redoes_nothing(project, tmp_path):
    for name in ("cli", "conf", "recipes"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name, ignore=shutil.ignore_patterns("*.h5", "*.pyc"))
    edited = {"PYTHONPATH": str(tmp_path / "checkout/cli")}
    for source in (tmp_path / "checkout/cli").rglob("*.py"):
        source.write_text("# A comment\n" + source.read_text().replace('"""', '"""Reworded. ', 1))
    assert "up to date" in emofactor("score", "--work", project / "work", env=edited).stderr
    with (tmp_path / "checkout/cli/emofactor/backends/gaussian.py").open("a") as source:
        source.write("EDITED = True\n")
    failed = emofactor("score", "--work", project / "work", ok=False, env=edited)
    assert "from stage 6, is missing or outdated" in failed.stderr


def test_recordings_added_to_a_folder_outdate_stage_0(study, tmp_path):
    for path, speaker, emotion in study.rows:
        (folder := tmp_path / "corpus" / emotion / speaker).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    prepare(tmp_path / "work", tmp_path / "corpus", study.config)
    here("validate", "--work", tmp_path / "work", "--nj", 1)
    (folder / "notes.txt").touch()
    here("validate", "--work", tmp_path / "work", "--nj", 1)
    say(folder / "new.wav", 4, "sad", 9)
    with pytest.raises(UserError, match="--stage 0"):
        stages(tmp_path / "work")


def test_the_config_is_read_anew_and_a_change_back_is_a_change(project):
    work, model = project / "work", project / "work/models/ivector-gb.h5"
    first = model.read_bytes()
    write_config(project / "small.yaml", SMALL, QUICK, {"backends": {"smoothed-gb": {"smoothing": 9}}})
    stages(work, "train-backend")
    assert archive.read_header(model).settings["classifier"]["backend"]["smoothing"] == 9
    write_config(project / "small.yaml", SMALL, QUICK)
    with pytest.raises(UserError, match="--stage 6"):
        stages(work, "report")
    stages(work, "train-backend")
    assert model.read_bytes() == first
    assert len(list(work.glob("models/earlier/*.h5"))) == 2


def test_a_copied_project_reads_its_own_files(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "list.csv").write_text((copy / "list.csv").read_text().replace("sad", "traurig"))
    write_config(copy / "small.yaml", SMALL, QUICK, {"backends": {"smoothed-gb": {"smoothing": 9}}})
    with pytest.raises(UserError, match="--stage 0"):
        stages(copy / "work")
    here("prepare", "--work", copy / "work", "--nj", 1)
    stages(copy / "work")
    model = package.load_model(copy / "work/models/ivector-gb.h5")
    assert ("traurig" in model.emotions, model.settings["classifier"]["backend"]["smoothing"]) == (True, 9)
    assert str(project) not in (copy / "work/data/custom/wav.scp").read_text()


def test_a_model_of_earlier_labels_is_moved_aside_and_one_that_still_holds_stays(project):
    work, content = project / "work", (project / "work/models/ivector-gb.h5").read_bytes()
    prepare(work, project / "list.csv", project / "small.yaml", "ivector-plda")
    stages(work)
    assert (work / "models/ivector-gb.h5").exists()
    (project / "list.csv").write_text((project / "list.csv").read_text().replace("sad", "traurig"))
    prepare(work, project / "list.csv", project / "small.yaml", "ivector-plda")
    stages(work)
    assert [path.name for path in work.glob("models/*.h5")] == ["ivector-plda.h5"]
    assert [path.read_bytes() for path in work.glob("models/earlier/ivector-gb-*.h5")] == [content]


def test_ivectors_are_trained_on_the_background_when_one_is_given(study, tmp_path):
    options = ["--corpus", study.table, "--background", study.background, "--config", study.config]
    emofactor(*options, command=[ROOT / "recipes/ivectors/run.sh"], cwd=tmp_path, env=SHELL)
    vectors = archive.read(tmp_path / "work/ivectors/exp/final/ivector/speech-vectors.h5")[1]
    assert (len(vectors["vectors"]), len(vectors["trained_on"])) == (48, 20)
    assert not np.isin(vectors["audio"], vectors["trained_on"]).any()


def test_the_background_recipe_through_the_shell(study, tmp_path):
    options = ["--background", study.background, "--config", study.config]
    script = {"command": [ROOT / "recipes/background/run.sh"], "cwd": tmp_path, "env": SHELL}
    emofactor(*options, **script)
    assert archive.read(tmp_path / "work/background/models/background.h5")[1]["eigenvoices"].shape == (8, 67, 4)
    assert "no stage from 6" in emofactor("--stage", 6, ok=False, **script).stderr
