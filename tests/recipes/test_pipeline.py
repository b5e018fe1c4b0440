"""What is shared, what is redone, and what never sees the test side."""

import random
import shutil
from collections import Counter
from contextlib import closing

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reference
from emofactor import UserError
from emofactor.data import selection
from emofactor.models.gmm import Gmm
from emofactor.report.outcome import Outcome
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.util.cache import Cache
from emofactor.util.workers import Workers
from helpers import EMOTIONS, archives, say, write_table

FITTED = ("ubm", "eigenvoices", "total-variability", "emotion-space", "backend", "calibration")
SYSTEMS = "ef-gb,ef-elm,light,ivector-crf,ivector-svm"


@pytest.fixture(autouse=True)
def several_shards(monkeypatch):
    monkeypatch.setattr(selection, "SHARD_SECONDS", 10)
    monkeypatch.setattr("emofactor.store.rows.BLOCK_SECONDS", 10)
    monkeypatch.setattr("emofactor.store.rows.BATCH_ROWS", 20)


def test_the_stages_give_the_emotion_factors_of_the_float64_equations(study, tmp_path):
    plan = study.run(tmp_path / "work", "ef-elm")
    fold, background = plan.rows[0].folds[0], archive.read(plan.chains.background("background")[1])[1]
    ubm, train = Gmm(**background["ubm"]), fold.training.utterances
    frames = Rows.of(plan.chains.features("sdc67", train), train.keys).frames()
    speakers = [
        [(x, u.emotion) for x, u in zip(frames, train, strict=True) if u.speaker == s]
        for s in set(train.column("speaker"))
    ]
    test = Rows.of(plan.chains.features("sdc67", train), fold.test.utterances.keys).frames()
    expected = reference.emotion_factors(ubm, background["eigenvoices"] * ubm.deviations[..., None], speakers, test)
    assert_allclose(
        Rows.of(plan.chains.vectors("emotion-factors", fold.training, fold.test, "pooled"), None).table("vectors"),
        expected,
        atol=2e-3,
    )


def test_any_number_of_threads_gives_the_same_archives(study, tmp_path):
    study.run(tmp_path / "one", SYSTEMS, nj=1)
    study.run(tmp_path / "three", SYSTEMS, nj=3)
    assert archives(tmp_path / "one") == archives(tmp_path / "three")
    for name in archives(tmp_path / "one"):
        with h5py.File(tmp_path / "one" / "exp" / name) as file:
            assert {"kind", "format_version", "settings", "fingerprint"} <= set(file.attrs)


def test_jobs_in_any_order_with_one_cache_give_the_same_archives(study, tmp_path):
    plan = study.run(work := tmp_path / "work", "ef-gb,light")
    expected = archives(work)
    for job in plan.jobs:
        job.output.unlink()
    shuffled = random.Random(0).sample(plan.jobs, len(plan.jobs))
    cache = Cache()
    for goal in shuffled:
        for job in plan.graph.behind([goal.output]):
            if not job.output.exists():
                job.execute(job.fingerprint(), Workers(), lambda share: None, cache)
    assert archives(work) == expected


def test_a_test_speakers_labels_change_none_of_their_scores(own_study, tmp_path):
    def outcomes(work):
        return [Outcome(row) for row in own_study.run(work, SYSTEMS).rows if row.norm != "enrolled"]

    before = outcomes(tmp_path / "before")
    rotated = [[path, s, EMOTIONS[EMOTIONS.index(e) - 1] if s == "01" else e] for path, s, e in own_study.rows]
    write_table(own_study.table, rotated)
    for old, new in zip(before, outcomes(tmp_path / "after"), strict=True):
        own = old.folds == "01"
        assert_array_equal(old.log_probabilities[own], new.log_probabilities[own])
        assert not np.allclose(old.log_probabilities[~own], new.log_probabilities[~own])


def test_replacing_the_test_audio_changes_no_fitted_model(own_study, tmp_path):
    def fitted_for_first_fold(work):
        plan = own_study.run(work, SYSTEMS)
        goals = [stored for row in plan.rows for stored in (row.folds[0].scores, row.folds[0].calibration) if stored]
        behind = {job.output: archive.read(job.output) for job in plan.graph.behind(goals)}
        assert {header.kind for header, _ in behind.values()} >= set(FITTED)
        models = {
            path.relative_to(work): header.checksum for path, (header, _) in behind.items() if header.kind in FITTED
        }
        return models, behind[goals[0]][1]["scores"]

    models, scores = fitted_for_first_fold(tmp_path / "before")
    for take, (path, _, _) in enumerate(own_study.rows[:12]):
        say(own_study.folder / path, 77, "happy", take, syllables=9)
    models_after, scores_after = fitted_for_first_fold(tmp_path / "after")
    assert models_after == models
    assert not np.allclose(scores, scores_after)


def test_true_labels_are_learnt_and_shuffled_labels_give_chance(own_study, tmp_path):
    def accuracies():
        rows = own_study.run(tmp_path / "work", "ef-gb,light,ivector-gb").rows
        return [Outcome(row).figures["accuracy"] for row in rows if row.norm != "enrolled"]

    assert min(accuracies()) > 50
    shuffled = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        labels = np.concatenate([rng.permutation(np.repeat(EMOTIONS, 3)) for _ in range(4)])
        write_table(own_study.table, [[path, s, e] for (path, s, _), e in zip(own_study.rows, labels, strict=True)])
        shuffled.append(accuracies())
    assert_allclose(np.mean(shuffled, axis=0), 25, atol=11)  # three standard errors of 144 guesses


def test_a_change_redoes_exactly_what_depends_on_it(own_study, tmp_path):
    work = tmp_path / "work"

    def redone(**changes):
        before = {path: path.stat().st_mtime_ns for path in work.glob("exp/**/*.h5")}
        own_study.run(work, **changes)
        changed = (path for path in work.glob("exp/**/*.h5") if before.get(path) != path.stat().st_mtime_ns)
        return Counter(archive.read_header(path).kind for path in changed)

    scoring = {"backend", "scores", "calibration", "model"}
    assert redone().keys() == {"features", "ubm", "stats", "eigenvoices", "emotion-space", "factors", *scoring}
    shutil.copyfile(first := own_study.rows[0][0], tmp_path / "copy.wav")
    shutil.copyfile(tmp_path / "copy.wav", first)
    assert not redone()
    assert redone(changes={"backends": {"gb": {"smoothing": 0.5}}}).keys() == scoring
    assert redone(changes={"background": {"eigenvoices": {"rank": 3}}}).keys() == {
        "eigenvoices",
        "emotion-space",
        "factors",
        *scoring,
    }
    redone()
    write_table(own_study.table, [[first, "01", "sad"], *own_study.rows[1:]])
    assert redone().keys() == {"emotion-space", "factors", *scoring}
    say(own_study.folder / first, 1, "angry", 0, syllables=4).write_bytes(
        say(tmp_path / "new.wav", 1, "angry", 7).read_bytes()
    )
    after_audio = redone()
    assert after_audio.keys() == {"features", "stats", "emotion-space", "factors", *scoring}
    assert after_audio["features"] == 2  # one shard, clean and on the phone


def test_copies_of_a_recording_stay_in_its_fold(study, tmp_path):
    plan = study.run(tmp_path / "work", "light", tasks=["custom-gsm"])
    for fold in (fold for row in plan.rows for fold in row.folds):
        assert set(fold.test.utterances.column("condition")) == {"gsm"}
        assert set(fold.training.utterances.column("condition")) == {"clean", "phone"}
        assert not set(fold.test.utterances.column("speaker")) & set(fold.training.utterances.column("speaker"))
    assert [(row.norm, all(fold.calibration for fold in row.folds)) for row in plan.rows] == [
        ("none", True),
        ("enrolled", True),
        ("pooled", True),
        ("adaptive", True),
    ]


def test_a_background_that_holds_test_audio_is_refused(study, tmp_path):
    with pytest.raises(UserError, match="the background holds 48 recording"):
        study.run(tmp_path / "work", background=[str(study.table)])
    study.run(tmp_path / "trained", "", "background", corpus=[], background=[str(study.table)])
    with pytest.raises(UserError, match="the background holds 48 recording"):
        study.run(tmp_path / "work", background=[str(tmp_path / "trained/models/background.h5")])


def test_a_trained_background_gives_the_scores_of_its_speech(study, tmp_path):
    study.run(tmp_path / "trained", "", "background", corpus=[])
    direct, trained = study.run(tmp_path / "direct"), [str(tmp_path / "trained/models/background.h5")]
    reused = study.run(tmp_path / "reused", background=trained)
    for one, other in zip(direct.rows, reused.rows, strict=True):
        assert_array_equal(Outcome(one).log_probabilities, Outcome(other).log_probabilities)
    assert not archives(tmp_path / "reused", "ubm", "eigenvoices")
    (tmp_path / "trained/models/background.degraded.h5").unlink()
    study.run(tmp_path / "reused", background=trained, report=True)
    assert "poor on telephone speech" in (tmp_path / "reused/RESULTS.md").read_text()


@pytest.mark.parametrize(
    ("splits", "folds", "protocol"),
    [("train train dev test", 1, "unseen"), ("a b a b", 2, "unseen"), (None, 1, "SHARED")],
)
def test_a_users_own_split(study, tmp_path, splits, folds, protocol):
    rows = [
        [*row, splits.split()[n // 12] if splits else ["Train", "test"][n % 3 == 0]] for n, row in enumerate(study.rows)
    ]
    table = write_table(tmp_path / "list.csv", rows, ["path", "speaker", "emotion", "split"])
    (row,) = study.run(tmp_path / "work", "ef-elm", corpus=[str(table)]).rows
    assert len(row.folds) == folds
    assert protocol in row.task.protocol
    assert row.task.shared_speakers == (protocol == "SHARED")


def test_rows_marked_test_never_reach_a_saved_model(study, tmp_path):
    rows = [[*row, "test" if row[1] == "04" else "train"] for row in study.rows]
    table = write_table(tmp_path / "list.csv", rows, ["path", "speaker", "emotion", "split"])
    plan = study.run(tmp_path / "work", "light", corpus=[str(table)])
    for variant in archive.read(tmp_path / "work/models/light.h5")[1].values():
        utterances = plan.corpora["custom"].utterances
        learnt = np.isin(utterances.audio(), variant["classifier"]["trained_on"])
        assert learnt.tolist() == [u.split == "train" for u in utterances]


def test_tasks_with_the_same_training_set_share_its_archives(study, tmp_path):
    study.run(tmp_path / "work", "ef-gb", tasks=["custom", "custom-gsm"])
    clean, gsm = (tmp_path / "work/exp" / task / "03/ef-gb.none" for task in ("custom", "custom-gsm"))
    assert (clean / "backend.h5").samefile(gsm / "backend.h5")
    assert (clean / "scores.h5").read_bytes() != (gsm / "scores.h5").read_bytes()


def test_a_speakers_name_cannot_lead_out_of_the_work_directory(study, tmp_path):
    names = {"01": "../../../up", "02": "a/b", "03": "a b", "04": "花子"}
    table = write_table(tmp_path / "list.csv", [[path, names[s], e] for path, s, e in study.rows])
    (row,) = study.run(tmp_path / "work", "ef-elm", corpus=[str(table)]).rows
    assert len({fold.scores.resolve().parents[1] for fold in row.folds}) == 4
    assert {fold.scores.resolve().parents[2] for fold in row.folds} == {tmp_path / "work/exp/custom"}


def test_a_users_own_embeddings(study, tmp_path):
    with h5py.File(tmp_path / "mine.h5", "w") as file:
        file["utterances"] = [path.rpartition("/")[2].removesuffix(".wav") for path, _, _ in study.rows[::-1]]
        file["vectors"] = [np.eye(4)[EMOTIONS.index(emotion)] for _, _, emotion in study.rows[::-1]]
    plan = study.run(tmp_path / "work", "embeddings", changes={"features": {"embeddings": {"path": "mine.h5"}}})
    assert [Outcome(row).figures["accuracy"] for row in plan.rows] == [100] * 4
    assert not plan.models
    twin_id = write_table(tmp_path / "other.csv", [[say(tmp_path / "other/1-0-0.wav", 9, "sad", 0), "09", "sad"]])
    changes = {"features": {"embeddings": {"path": "mine.h5"}}}
    with pytest.raises(UserError, match="custom/1-0-0"):
        study.run(tmp_path / "work", "embeddings", changes=changes, test=str(twin_id))


@pytest.mark.parametrize(("size", "most"), [(1, 9), (1_700_000_000, 2)])
def test_a_sum_of_very_large_results_holds_few_at_a_time(size, most):
    started, added = [], []

    class Part:
        def __iadd__(self, other):
            added.append(len(started) - len(added) - 1)  # those that wait, this one included
            return self

    with closing(Workers(8)) as workers:
        workers.sum(lambda item: Part(), (started.append(item) for item in range(30)), size)
    assert (len(added), max(added)) == (29, most)
