"""A neutral class of another name, ratings that cannot be learnt, and the emotion factors by their names."""

import csv
import json
import re

import numpy as np
import pytest

import emofactor
from emofactor.store import archive
from helpers import SMALL, STORED, archives, here, plan_of, write_config, write_table

AXES = ["angry", "happy", "sad"]


def renamed(study, path, neutral):
    return str(write_table(path, [[*row[:2], row[2].replace("neutral", neutral)] for row in study.rows]))


@pytest.fixture(scope="module")
def neu(study, tmp_path_factory):
    """`ef-gb` on a corpus whose neutral class is `neu`, and whose speakers do not sort as their files do."""
    folder = tmp_path_factory.mktemp("neu")
    rows = [[path, f"s{9 - int(speaker)}", emotion.replace("neutral", "neu")] for path, speaker, emotion in study.rows]
    table = write_table(folder / "list.csv", rows)
    return study.run(folder / "work", changes={"augmentation": []}, corpus=[str(table)])


def test_a_usual_name_of_neutral_is_recognised(neu):
    assert neu.neutral == "neu"
    assert "enrolled" in {row.norm for row in neu.rows}
    assert "'neu' is taken for the neutral class" in neu.corpora["custom"].notes[0]


def test_the_stage_commands_recognise_it_too(neu, tmp_path):
    job = next(job for job in neu.jobs if job.command == "train-emotion-space")
    here("train-emotion-space", *job.inputs, neu.work.root / "data/custom", tmp_path / "space.h5", "--nj", 1)
    assert list(archive.read(tmp_path / "space.h5")[1]["axes"]) == AXES


def test_the_results_say_when_no_class_is_known_as_neutral(study, tmp_path):
    corpus = [renamed(study, tmp_path / "list.csv", "ruhig")]
    study.run(tmp_path / "work", changes={"augmentation": []}, corpus=corpus, report=True)
    row = json.loads((tmp_path / "work/results.json").read_text(encoding="utf-8"))["rows"][0]
    assert re.search(r"eqs. 8 and 9.*labels: \{neutral: NAME\}", " ".join(row["notes"]))


def test_a_task_of_four_emotions_keeps_a_neutral_class_of_another_name(study, tmp_path):
    options = {
        "corpus": [renamed(study, tmp_path / "a.csv", "平静")],
        "systems": ["ivector-gb"],
        "tasks": ["japanese4"],
    }
    plan = plan_of("japanese", tmp_path / "work", study.config, **options)
    assert set(plan.rows[0].task.folds[0].train.column("emotion")) == {*AXES, "平静"}


def test_constant_ratings_are_left_out_and_the_rest_is_learnt(study, tmp_path):
    rows = [[*row, 4, number % 5] for number, row in enumerate(study.rows)]
    table = write_table(tmp_path / "msp.csv", rows, ("FileName", "SpkrID", "EmoClass", "EmoAct", "EmoVal"))
    config = write_config(tmp_path / "c.yaml", SMALL)
    options = {"corpus": [str(table)], "systems": ["light"], "background": [str(study.background)]}
    plan = plan_of("custom", tmp_path / "work", config, **options)
    assert {row.task.name: row.task.dimensions for row in plan.rows}.keys() == {"custom", "custom-dimensions"}
    assert list(plan.corpora["custom"].utterances.ratings) == ["valence"]
    assert re.search("arousal are of one value only.*left out", " ".join(plan.corpora["custom"].notes))
    here("validate", table, "--nj", 1)


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_exported_factors_have_names_speakers_and_labels_and_are_those_of_predict(neu, tmp_path, capsys):
    work = neu.work.root
    here("export", "emotion-factors", "--work", work, "--output", tmp_path / "factors.csv", "--nj", 1)
    rows = read_csv(tmp_path / "factors.csv")
    utterances = neu.corpora["custom"].utterances
    assert list(rows[0]) == ["utterance", "speaker", "emotion", *(f"factor_{name}" for name in AXES)]
    assert [list(row.values())[:3] for row in rows] == [[u.id, u.speaker, u.emotion] for u in utterances]
    for axis in AXES:  # each factor is highest for its own emotion
        means = {e: np.mean([float(r[f"factor_{axis}"]) for r in rows if r["emotion"] == e]) for e in [*AXES, "neu"]}
        assert max(means, key=means.get) == axis

    path = utterances.utterances[0].path
    factors = emofactor.load_model(work / "models/ef-gb.h5").predict(path).emotion_factors
    assert factors == pytest.approx({name: float(rows[0][f"factor_{name}"]) for name in AXES}, abs=0.1)
    capsys.readouterr()
    here("predict", work / "models/ef-gb.h5", path, "--format", "json", "--nj", 1)
    assert json.loads(capsys.readouterr().out)[0]["emotion_factors"] == pytest.approx(factors)

    name = next(name for name in archives(work, "factors") if name.startswith("final/emotion-factors/vectors.none"))
    here("export", work / "exp" / name, "--data", work.parent / "list.csv", "--output", tmp_path / "again.csv")
    assert read_csv(tmp_path / "again.csv") == rows


def test_an_exported_ark_has_the_ids_of_the_data_directory(neu, tmp_path):
    here("export", "sdc67", "--work", neu.work.root, "--output", tmp_path / "feats.ark", "--nj", 1)
    files = (tmp_path / "feats.scp", neu.work.root / "data/custom/utt2spk")
    ours, listed = ([line.split()[0] for line in path.read_text().splitlines()] for path in files)
    assert ours == listed
    assert ours[0].startswith("s5-4-")


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_stored_factors_export_and_stored_models_name_theirs(release, tmp_path):
    here("export", STORED / release / "factors.h5", "--output", tmp_path / "old.csv")
    assert list(read_csv(tmp_path / "old.csv")[0])[:2] == ["utterance", "v1"]
    recording = STORED / release / "recording.wav"
    assert list(emofactor.load_model(STORED / release / "model-ef-gb.h5").predict(recording).emotion_factors) == AXES
    assert emofactor.load_model(STORED / release / "model-light.h5").predict(recording).emotion_factors is None
