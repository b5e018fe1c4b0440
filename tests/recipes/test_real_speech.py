"""EMO-DB itself. The floors leave room for another machine's rounding."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import emofactor as package
import reference
from emofactor import UserError
from emofactor.corpora import custom, emodb, ravdess
from emofactor.data.load import load_windows
from emofactor.features import cepstra
from emofactor.models.gmm import Gmm
from emofactor.models.stats import Stats
from emofactor.recipe.corpora import examine
from emofactor.report.outcome import Outcome
from emofactor.stages.score import read_scores
from emofactor.store import archive
from emofactor.system import settings
from emofactor.util.resources import PACKAGED_BACKGROUND, model_file
from helpers import REAL, here, needs, needs_corpora, run_here, write_config, write_table

pytestmark = needs_corpora("emodb")
AWKWARD = REAL["emodb"] and REAL["emodb"].parents[1] / "awkward_inputs.py"
needs_awkward = pytest.mark.skipif(
    not AWKWARD or not AWKWARD.exists(), reason="needs awkward_inputs.py beside the corpora"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    work = tmp_path_factory.mktemp("emodb")

    def go(systems, tasks, changes=None, **options):
        config = write_config(work / "c.yaml", {"corpus_folders": []}, changes or {})
        plan = run_here("emodb", work, config, 2, corpus=[str(REAL["emodb"])], systems=systems, tasks=tasks, **options)
        assert not plan.corpora["emodb"].notes
        return {(row.task.name, row.system, row.norm): Outcome(row).figures for row in plan.rows}

    go.work = work
    return go


@pytest.fixture(scope="module")
def main_rows(run):
    return run(["ef-gb", "light"], ["emodb7"])


def test_emotion_factors_and_light_from_the_packaged_background(main_rows):
    accuracy = {key[1:]: figures["accuracy"] for key, figures in main_rows.items()}
    assert {figures["n"] for figures in main_rows.values()} == {535}
    assert accuracy["ef-gb", "pooled"] >= 77
    assert accuracy["ef-gb", "enrolled"] > accuracy["ef-gb", "none"]
    assert accuracy["light", "none"] >= 82
    assert accuracy["light", "pooled"] >= 88
    assert main_rows["emodb7", "light", "none"]["calibration_error"] < 8


def test_emotion_factors_as_they_are_saved_work_on_telephone_speech(run, main_rows):
    rows = run(["ef-gb"], ["emodb7-phone"], {"systems": {"ef-gb": {"speaker_norms": ["none"]}}})
    assert rows["emodb7-phone", "ef-gb", "none"]["accuracy"] >= 67.5  # 70.1 here


@needs_corpora("librispeech")
def test_four_emotions_from_a_background_trained_here(run):
    only_pooled = {"systems": {"ef-gb": {"speaker_norms": ["pooled"]}}}
    figures = run(["ef-gb"], ["emodb4"], only_pooled, background=[str(REAL["librispeech"])])[
        "emodb4", "ef-gb", "pooled"
    ]
    assert figures["n"] == 339
    assert figures["accuracy"] >= 86


def test_ivectors_on_the_second_papers_split(run):
    rows = run(["ivector-crf", "ivector-svm"], ["emodb4-split"], {"augmentation": []})
    assert [(figures["n"], figures["uar"] >= 74) for figures in rows.values()] == [(400, True)] * 2


@pytest.mark.parametrize(("prune", "error"), [(1e-4, 0.003), (0.01, 0.03)])
def test_pruning_changes_the_statistics_little(prune, error):
    """The default, and a coarse setting."""
    ubm, front_end = Gmm(**archive.read(PACKAGED_BACKGROUND)[1]["ubm"]), settings.load().features["sdc67"]
    for utterance in emodb.read(REAL["emodb"]).utterances[::50]:
        frames = cepstra.features(load_windows(utterance, 0)[0], front_end)
        exact, pruned = reference.statistics(ubm, frames)[1], Stats.of(replace(ubm, prune=prune), [frames]).first[0]
        assert np.linalg.norm(pruned * ubm.deviations - exact) < error * np.linalg.norm(exact)


@needs("opensmile")
def test_the_opensmile_baseline(run):
    assert run(["smile-svm"], ["emodb7"])["emodb7", "smile-svm", "pooled"]["accuracy"] >= 84


@needs_corpora("ravdess")
@pytest.mark.parametrize("system", ["light", "encoder", "general"])
def test_the_stages_and_predict_agree_on_real_speech(run, main_rows, tmp_path, system):
    """They differ only where the speech detector, which the stages do not run, leaves out a sound."""
    tested = ravdess.read(REAL["ravdess"]).utterances[::60]
    table = write_table(tmp_path / "test.csv", [[u.path, u.speaker, u.emotion] for u in tested])
    backend, inputs = tmp_path / "backend.h5", [tmp_path / "test.h5"]
    if system == "light":
        model = run.work / "models/light.h5"
        here("extract-features", "--features", "sdc67", table, tmp_path / "frames.h5")
        here(
            "extract-factors",
            "--representation",
            "supervector",
            PACKAGED_BACKGROUND,
            tmp_path / "frames.h5",
            tmp_path / "s.h5",
        )
        inputs.append(tmp_path / "s.h5")
    elif system == "encoder":
        rows = [[u.path, u.speaker, u.emotion] for u in emodb.read(REAL["emodb"]).utterances[::9]]
        here(
            "extract-features",
            "--features",
            "encoder",
            write_table(tmp_path / "train.csv", rows),
            tmp_path / "train.h5",
        )
        here("train-backend", "--system", "encoder", tmp_path / "train.h5", tmp_path / "train.csv", backend)
        here("make-model", backend, model := tmp_path / "model.h5")
    else:
        model = model_file("general")
    header, tree = archive.read(model)
    if not backend.exists():  # a model holds the arrays of its back end
        stated = {"classifier": header.settings["classifier"], "speaker_norm": "none", "vectors": [{}] * len(inputs)}
        archive.write(backend, archive.Header("backend", settings=stated), tree["none"]["classifier"])
    here("extract-features", "--features", "functionals" if system == "light" else "encoder", table, inputs[0])
    here("score", backend, *inputs, tmp_path / "scores.h5")

    scores = read_scores(tmp_path / "scores.h5", [u.id for u in tested]).scores
    staged = np.exp(scores.log_probabilities(tree["none"]["scale"], scores.classes))
    loaded = package.load_model(model)
    gaps = np.abs(staged - [list(loaded.predict(u.path).probabilities.values()) for u in tested]).max(axis=1)
    assert np.mean(gaps < 1e-3) >= 0.75
    assert gaps.mean() < 0.02


def test_gaps_hiss_and_clicks_change_no_label(run, main_rows):
    model, rng, kept = package.load_model(run.work / "models/light.h5"), np.random.default_rng(0), []
    for utterance in emodb.read(REAL["emodb"]).utterances[::27]:
        clip = soundfile.read(utterance.path)[0]
        lead, gap, tail = (rng.normal(0, clip.std() * 10 ** (-35 / 20), 16_000 * seconds) for seconds in (3, 30, 3))
        lead[8000:8080] = tail[-8080:-8000] = rng.uniform(-0.8, 0.8, 80)
        label = model.predict(utterance.path).emotion
        for signal in (np.r_[lead, clip, tail], np.r_[clip, gap, clip]):
            kept.append(model.predict(signal, sample_rate=16_000).emotion == label)
    assert np.mean(kept) >= 0.95


def test_a_timeline_finds_each_utterance_of_a_call(run, main_rows, tmp_path):
    turns = [u for u in emodb.read(REAL["emodb"]).utterances if u.speaker == "08" and u.emotion in ("angry", "sad")]
    turns.sort(key=lambda u: u.emotion)
    signals = [np.pad(soundfile.read(u.path)[0], 16_000) for u in turns]
    call = np.concatenate(signals)
    soundfile.write(tmp_path / "call.wav", 0.5 * call + np.random.default_rng(0).normal(0, 0.002, len(call)), 16_000)
    edges = np.cumsum([len(signal) / 16_000 for signal in signals])
    segments = package.load_model(run.work / "models/light.h5").timeline(tmp_path / "call.wav")
    owners = [np.searchsorted(edges, (segment.start + segment.end) / 2) for segment in segments]
    assert set(owners) == set(range(len(turns)))
    assert (
        np.mean([segment.emotion == turns[owner].emotion for segment, owner in zip(segments, owners, strict=True)])
        > 0.85
    )


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    subprocess.run([sys.executable, AWKWARD, folder := tmp_path_factory.mktemp("awkward")], check=True)
    return {folder / name: outcome for name, outcome in json.loads((folder / "expected.json").read_bytes()).items()}


@needs_awkward
@pytest.mark.parametrize("system", ["ef-gb", "light", "encoder"])
def test_awkward_recordings(run, main_rows, awkward, system):
    if system == "encoder":
        changes = {"features": {"encoder": {"model": "openai/whisper-tiny"}}, "augmentation": []}
        assert run(["encoder"], ["emodb7"], changes)["emodb7", "encoder", "none"]["accuracy"] >= 85
    model = package.load_model(run.work / "models" / f"{system}.h5")
    for path, outcome in ((path, outcome) for path, outcome in awkward.items() if path.parent.name == "audio"):
        if outcome == "refused":
            with pytest.raises(UserError, match=path.name):
                model.predict(path)
        else:
            found, clean = model.predict(path), model.predict(path.with_name("clean.wav")).emotion
            ranked = sorted(found.probabilities, key=found.probabilities.get, reverse=True)
            assert clean in ranked[: 3 if outcome == "scored" else 1], path.name  # a telephone line may change it


@needs_awkward
def test_awkward_lists(awkward):
    def read(path):
        utterances = examine("custom", "custom", custom.read(path, settings.load().reading, False), 1, None)
        return sorted((u.path, u.speaker, u.emotion) for u in utterances)

    for path, outcome in ((path, outcome) for path, outcome in awkward.items() if path.parent.name == "lists"):
        if outcome == "refused":
            with pytest.raises(UserError, match=r"gone\.wav|conflicting labels|no 'speaker' column"):
                read(path)
        else:
            assert read(path) == read(path.with_name("clean.csv")), path.name
