"""Work that a recipe saves: one degraded copy, one Gram matrix."""

import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from emofactor import UserError
from emofactor.models.speaker_norm import NOBODY, Speakers
from emofactor.report import provenance
from emofactor.report.outcome import Outcome
from emofactor.run.freshness import Archives
from emofactor.run.twins import link_twins
from emofactor.stages.job import Job
from emofactor.store import archive
from emofactor.store.ledger import Ledger
from emofactor.store.rows import Rows
from emofactor.system import settings, training
from emofactor.system.system import System
from emofactor.util.cache import Cache
from helpers import EMOTIONS, here, write_table

CONDITIONS = ["phone", "noise", "reverb"]
ONCE = {"like": "light", "vectors": ["functionals"], "one_copy": True}
CHANGES = {"augmentation": CONDITIONS, "systems": {"once": ONCE}}


@pytest.fixture(scope="module")
def plan(study, tmp_path_factory):
    return study.run(tmp_path_factory.mktemp("once") / "work", "once", changes=CHANGES)


def row_of(plan, norm):
    return next(row for row in plan.rows if row.norm == norm)


def test_each_recording_has_one_copy_and_no_other_is_computed(plan, study):
    archives = (plan.graph.folder / "features/functionals").rglob("*.h5")
    computed = [key for path in archives for key in Rows.of(path, None).keys]
    copies = dict(key.split("@") for key in computed if "@" in key)
    assert len(computed) == 2 * len(copies) == 2 * len(study.rows)
    assert set(copies.values()) == set(CONDITIONS)
    for fold in row_of(plan, "none").folds:
        clean = [key for key in fold.training.utterances.keys if "@" not in key]
        assert set(fold.training.utterances.keys) == {*clean, *(f"{key}@{copies[key]}" for key in clean)}
    assert "36 recordings" in (text := provenance.trained_on(plan, row_of(plan, "none"))) and "one of phone" in text
    assert all(Outcome(row).figures["accuracy"] > 60 and Outcome(row).calibrated for row in plan.rows)


def test_emotion_factors_refuse_one_copy(study, tmp_path):
    with pytest.raises(UserError, match="one_copy"):
        study.run(tmp_path / "work", "ef-gb", changes={"systems": {"ef-gb": {"one_copy": True}}})


@pytest.mark.parametrize("norm", ["none", "pooled"])
def test_a_calibration_fold_is_the_same_alone_and_ignores_the_labels_that_it_holds_out(plan, study, tmp_path, norm):
    job = next(job for job in plan.jobs if "within" in job.options and job.options["speaker_norm"] == norm)
    header, expected = archive.read(job.output)
    here(*shlex.split(job.line())[1:-1], tmp_path / "alone.h5")
    assert archive.read_header(tmp_path / "alone.h5").checksum == header.checksum

    keys = job.keys()
    trained = {key.partition("-")[0] for key in keys}
    rows = [[p, s, e if s[1:] in trained else EMOTIONS[EMOTIONS.index(e) - 1]] for p, s, e in study.rows]
    words = shlex.split(job.line())[1:-2]
    here(*words, write_table(tmp_path / "rotated.csv", rows), tmp_path / "rotated.h5")
    rotated = archive.read(tmp_path / "rotated.h5")[1]
    assert_allclose(rotated["backend"]["weights"], expected["backend"]["weights"], atol=1e-6)
    assert_array_equal(rotated["trained_on"], np.unique(Rows.of(job.inputs[0], keys).index()["audio"]))


def test_within_must_hold_the_training_list_and_takes_only_ridge(plan, tmp_path):
    job = next(job for job in plan.jobs if "within" in job.options)
    words, output = shlex.split(job.line())[1:-1], tmp_path / "backend.h5"
    with pytest.raises(UserError, match="must hold all training utterances"):
        here(*words, output, "--within", job.options["utterances"], "--utterances", job.options["within"])
    with pytest.raises(UserError, match="--within takes"):
        here(*words, output, "--backend", "plda")


def test_two_outputs_that_trade_contents_are_both_recorded_as_they_now_are(tmp_path):
    known = Archives(Ledger(tmp_path))
    jobs = [Job("train-ubm", (), tmp_path / f"{name}.h5") for name in "ab"]
    for value, job in enumerate(jobs):
        checksum = archive.write(job.output, archive.Header("ubm", f"key{value}"), {"value": value})
        known.written(job.output, f"key{value}", checksum)
    assert not link_twins({jobs[0]: "key1", jobs[1]: "key0"}, known)
    for job, value in zip(jobs, (1, 0), strict=True):
        header, tree = archive.read(job.output)
        assert (tree["value"], *known.look(job.output)[1:]) == (value, header.checksum, f"key{value}")


def test_a_batch_streams_its_vectors_once_for_equal_fits_and_again_for_others(monkeypatch):
    monkeypatch.setattr(training, "HELD_VALUES", 1000)
    monkeypatch.setattr(training, "SAMPLE_ROWS", 100)
    rng, voices, labels = np.random.default_rng(0), [row // 30 for row in range(300)], list("abc" * 100)
    vectors, classifier = rng.standard_normal((300, 20), np.float32), settings.load().classifier_of("encoder")
    plain, enrolled = training.TrainingSet(NOBODY, labels), Speakers(voices, [label == "a" for label in labels])
    others = [plain._replace(speakers=Speakers(voices)), plain._replace(labels=labels[::-1])]
    fits = [plain, plain._replace(speakers=enrolled), *others]

    def fit(known, cache, key="vectors", factor=1):
        read = []
        source = training.TrainingVectors(key, 300, 20, lambda rows: read.extend(rows) or [vectors[rows] ** factor])
        return System.fit(classifier, source, known, 0, cache).classifier.scorer.weights, len(read) > len(vectors)

    shared = Cache()
    weights, streamed = zip(*(fit(known, shared) for known in fits), strict=True)
    assert streamed == (True, False, True, True)
    assert_array_equal(weights, [fit(known, Cache())[0] for known in fits])
    assert_array_equal(fit(plain, shared, "squares", 2)[0], fit(plain, Cache(), "squares", 2)[0])
