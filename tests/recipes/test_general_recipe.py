"""The general recipe on stand-in audio, and the packaged model and `adapt` on real speech that it has not seen."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import emofactor as package
from emofactor import UserError
from emofactor.corpora import ravdess
from emofactor.corpora.demo import speak
from emofactor.models import adaptation
from emofactor.system import settings
from emofactor.util.resources import weights_folder
from helpers import (
    COMMAND,
    EMOTIONS,
    REAL,
    ROOT,
    emofactor,
    here,
    needs_corpora,
    results,
    say,
    write_config,
    write_table,
)

CODES = dict(zip(EMOTIONS, ("ANG", "HAP", "NEU", "SAD"), strict=True))


def test_the_recipe_trains_on_several_corpora_and_tests_on_the_others(study, tmp_path):
    found = tmp_path / "corpora"
    for speaker, (emotion, code) in ((s, pair) for s in range(11, 15) for pair in CODES.items()):
        for take, sentence in enumerate(("DFA", "IEO")):
            say(found / f"cremad/AudioWAV/10{speaker}_{sentence}_{code}_XX.wav", speaker, emotion, take)
    (found / "talk").mkdir()
    for meeting in range(2):
        turns = [speak(30 + 2 * meeting + turn % 2, "neutral", turn, 6) for turn in range(4)]
        soundfile.write(found / f"talk/{meeting}.wav", np.concatenate(turns), 16_000)
        starts = np.cumsum([0, *map(len, turns)]) / 16_000
        lines = [
            f"SPEAKER {meeting} 1 {starts[n]:.2f} {len(turn) / 16_000 - 0.02:.2f} - - p{meeting}{n % 2} - -\n"
            for n, turn in enumerate(turns)
        ]
        (found / f"talk/{meeting}.rttm").write_text("".join(lines))
    unseen = [[say(tmp_path / f"{s}{e}{t}.wav", s, e, t), s, e] for s in (21, 22) for e in EMOTIONS for t in range(2)]
    config = write_config(tmp_path / "c.yaml", {"corpus_folders": [str(found)], "general": {"features": "functionals"}})
    options = ["--corpus", study.table, "--test", write_table(tmp_path / "test.csv", unseen), "--config", config]
    script = {
        "command": [ROOT / "recipes/general/run.sh"],
        "cwd": tmp_path,
        "env": {"EMOFACTOR_PYTHON": sys.executable},
    }
    card, work = emofactor(*options, **script).stdout, tmp_path / "work/general"

    rows = {task: row for (task, _, norm), row in results(work).items() if norm == "none"}
    assert {task: row["n"] for task, row in rows.items()} == {"general-to-test": 16, "general-to-test-phone": 16}
    assert package.load_model(work / "models/general.h5").system.factors.conversation is not None
    lines = list(csv.DictReader((work / "predictions/general-to-test.csv").read_text().splitlines()))
    truth, figures = [line["reference"] for line in lines], rows["general-to-test"]
    assert figures["uar"] == pytest.approx(100 * balanced_accuracy_score(truth, [line["predicted"] for line in lines]))
    assert figures["uar"] > 60
    ranked = [
        (n["reference"] != "neutral", max(float(n["angry"]), float(n["sad"])) / float(n["neutral"]))
        for n in lines
        if n["reference"] != "happy"
    ]
    assert figures["distress_auc"] == pytest.approx(100 * roc_auc_score(*zip(*ranked, strict=True)))
    predicted = package.load_model(work / "models/general.h5").predict(unseen[0][0]).probabilities
    (line,) = [line for line in lines if line["utterance"] == unseen[0][0].stem]
    assert predicted == pytest.approx({name: float(line[name]) for name in EMOTIONS}, abs=1e-3)
    assert "Not trained on: EMO-DB" in card


@pytest.mark.parametrize("name", ["general", "general-large"])
def test_a_packaged_model_learnt_only_from_corpora_that_allow_it(name):
    allowed = {entry.title for entry in settings.load().corpora.values() if entry.packaged}
    model = package.load_model(name)
    assert {"EMO-DB", "CREMA-D", "BanglaSER"} <= set(model.settings["trained_on"]) <= allowed
    assert model.emotions == ["angry", "fearful", "happy", "neutral", "sad"]
    assert all(part in emofactor("info", name).stdout for part in ("Do not use it", "ODbL", "female", "phone"))


def test_a_file_named_general_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "general").mkdir()
    assert "fearful" in package.load_model("general").emotions
    (tmp_path / "general").rmdir()
    shutil.copyfile(ROOT / "tests/stored/v1/model-light.h5", "general")
    assert package.load_model("general").settings["system"] == "light"


@pytest.fixture(scope="module")
def actors():
    """Actor -> emotion -> recordings."""
    found = {}
    for u in sorted(ravdess.read(REAL["ravdess"]).utterances):
        found.setdefault(int(u.speaker), {}).setdefault(u.emotion, []).append(u.path)
    return found


def recall(model, actors, emotions, who=range(19, 25)):
    pairs = [(emotion, model.predict(actors[actor][emotion][-1]).emotion) for actor in who for emotion in emotions]
    return {emotion: np.mean([found == emotion for truth, found in pairs if truth == emotion]) for emotion in emotions}


@needs_corpora("ravdess")
def test_general_hears_the_emotions_of_an_unseen_corpus_without_torch(actors):
    truth = {actors[actor][emotion][-1]: emotion for actor in range(19, 25) for emotion in EMOTIONS}
    done = emofactor("predict", "general", *truth, "--format", "json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert np.mean([row["emotion"] == truth[row["path"]] for row in json.loads(done.stdout)]) >= 0.5
    assert not {"torch", "transformers"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@needs_corpora("ravdess")
def test_labels_add_a_class_and_the_result_is_an_ordinary_model(actors, tmp_path, capfd):
    names = {"angry": "Anger", "neutral": "neutral", "surprised": "surprised"}
    rows = [[actors[actor][emotion][-1], actor, name] for actor in range(1, 7) for emotion, name in names.items()]
    here("adapt", "general", write_table(tmp_path / "labels.csv", rows), "--output", tmp_path / "ours.h5", "--nj", 1)
    said, model = capfd.readouterr().out, package.load_model(tmp_path / "ours.h5")
    assert all(part in said for part in ("cross-validated by speaker", "New classes: surprised.", "'anger' was taken"))
    assert min(recall(model, actors, names).values()) >= 0.5
    profile = model.enroll(actors[19]["neutral"][:3])
    assert model.predict(actors[19]["angry"][-1], profile).emotion == "angry"
    with pytest.raises(UserError, match="another model"):
        package.load_model("general").predict(rows[0][0], profile)

    with pytest.raises(UserError, match="has learnt from all of these recordings already"):
        here("adapt", tmp_path / "ours.h5", tmp_path / "labels.csv", "--output", tmp_path / "again.h5", "--nj", 1)


@needs_corpora("ravdess")
def test_labels_of_one_class_are_taken_and_a_short_or_unlabelled_row_costs_only_itself(actors, tmp_path, capfd):
    soundfile.write(tmp_path / "short.wav", soundfile.read(actors[1]["sad"][0], 1_000, 20_000)[0], 16_000)
    rows = [[actors[actor]["sad"][0], actor, "neutral"] for actor in range(1, 9)]
    rows += [[actors[9]["happy"][row], 9, mark] for row, mark in enumerate(["NA", "-", "?"])]
    table = write_table(tmp_path / "marks.csv", [*rows, [tmp_path / "short.wav", 1, "neutral"]])
    here("adapt", "general", table, "--output", tmp_path / "ours.h5", "--nj", 1)
    said = capfd.readouterr().out
    assert all(part in said for part in ("Learnt from 8 ", "3 recordings have no label", "short.wav: it is too short"))
    models = package.load_model("general"), package.load_model(tmp_path / "ours.h5")
    before, after = (
        np.mean([m.predict(actors[a]["sad"][0]).probabilities["neutral"] for a in range(19, 25)]) for m in models
    )
    assert models[1].system.factors.conversation is not None
    assert after > before and recall(models[1], actors, ["angry"])["angry"] >= 0.8


@needs_corpora("ravdess")
def test_a_model_that_measures_worse_is_not_saved(actors, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "_trial", lambda *_: adaptation.Trial(before=0.8, after=0.7, by_speaker=True))
    rows = [[actors[actor][emotion][-1], actor, emotion] for actor in (1, 2) for emotion in ("angry", "sad")]
    with pytest.raises(UserError, match=r"would be worse.* 80.0 before, 70.0 after"):
        here("adapt", "general", write_table(tmp_path / "labels.csv", rows), "--output", tmp_path / "ours.h5")
    assert not (tmp_path / "ours.h5").exists()


@needs_corpora("ravdess")
def test_a_pool_without_labels_gives_the_source_factor_and_bad_pools_are_refused(actors, tmp_path, capfd):
    def pool(name, paths):
        (tmp_path / name).mkdir()
        for path in paths:
            shutil.copy(path, tmp_path / name)
        return ["adapt", "general", tmp_path / name, "--output", tmp_path / f"{name}.h5", "--nj", 1]

    calm = [path for actor in range(1, 19) for path in actors[actor]["neutral"][::2]]
    here(*pool("many", calm + [actors[actor][EMOTIONS[actor % 2]][-1] for actor in range(1, 10)]))
    assert "best explained as mostly neutral speech" in capfd.readouterr().out
    after = recall(package.load_model(tmp_path / "many.h5"), actors, ["neutral", "angry"])
    assert min(after.values()) >= 0.8
    with pytest.raises(UserError, match="too little speech"):
        here(*pool("few", calm[:3]))
    with pytest.raises(UserError, match="one speaker"):
        here(*pool("one", [path for paths in actors[3].values() for path in paths[:6]]))
    assert [path.name for path in tmp_path.glob("*.h5")] == ["many.h5"]


@needs_corpora("ravdess")
def test_suggested_clips_are_varied_and_can_be_labelled_in_place(actors, tmp_path, capfd):
    paths = {actors[actor][emotion][-1]: emotion for actor in range(1, 5) for emotion in ("angry", "neutral")}
    here("adapt", "general", *paths, "--suggest", 4, "--nj", 1)
    rows = list(csv.DictReader(io.StringIO(capfd.readouterr().out)))
    assert (len(rows), {paths[row["path"]] for row in rows}) == (4, {"angry", "neutral"})
    table = write_table(
        tmp_path / "done.csv", [(row | {"emotion": paths[row["path"]]}).values() for row in rows], rows[0]
    )
    here("adapt", "general", table, "--output", tmp_path / "ours.h5", "--nj", 1)
    assert "Learnt from 4 labelled recordings" in capfd.readouterr().out


@needs_corpora("ravdess")
def test_every_suggestion_from_a_call_is_accepted_with_its_label(actors, tmp_path, capfd):
    """Amid speech the detector keeps a syllable that it would miss alone."""
    rng, turns = np.random.default_rng(0), []
    for actor in range(1, 9):
        whole, other = (soundfile.read(actors[who]["sad"][0])[0] for who in (actor, actor + 8))
        syllable = other[np.abs(other).argmax() - 1000 :][: 2000 + 300 * actor]
        turns += [whole / whole.std(), np.zeros(4_000), syllable / syllable.std(), np.zeros(4_000)]
    call = np.concatenate(turns)
    soundfile.write(tmp_path / "call.wav", 0.03 * call + rng.normal(0, 0.002, len(call)), 16_000)

    def suggested(count):
        here("adapt", "general", tmp_path / "call.wav", "--suggest", count, "--nj", 1)
        return list(csv.DictReader(io.StringIO(capfd.readouterr().out)))

    assert [float(row["end"]) - float(row["start"]) > 1 for row in suggested(6)] == [True] * 6
    rows = suggested(100)
    assert len(rows) >= 8
    labelled = [(row | {"emotion": EMOTIONS[number % 2]}).values() for number, row in enumerate(rows)]
    here("adapt", "general", write_table(tmp_path / "done.csv", labelled, rows[0]), "--output", tmp_path / "ours.h5")
    assert f"Learnt from {len(rows)} labelled recordings" in capfd.readouterr().out


def test_scoring_starts_no_telemetry(tmp_path):
    """With telemetry, onnxruntime keeps a device id and a queue of events in the home folder."""
    package.load_model("general").predict(recording := say(tmp_path / "a.wav", 1, "sad", 0, 8))  # fetches the networks
    (home := tmp_path / "home").mkdir()
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    own = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "EMOFACTOR_WEIGHTS": str(weights_folder())}
    subprocess.run([*COMMAND, "predict", "general", recording], env=plain | own, check=True, capture_output=True)
    assert {path.name for path in home.iterdir()} <= {"emofactor"}
