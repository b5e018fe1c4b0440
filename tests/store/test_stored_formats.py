"""Files of every released format version keep opening, and keep their meaning. Never regenerate them."""

import csv
import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.special import softmax

import emofactor as package
from emofactor.stages import STAGES
from emofactor.store import archive
from emofactor.store.rows import Rows
from helpers import STORED, here

FOLDERS = [STORED / f"v{version}" for version in range(1, archive.FORMAT_VERSION + 1)]
V2 = STORED / "v2"
PREDICTED = json.loads((V2 / "predictions.json").read_text())
KINDS = {stage.kind for stage in STAGES.values()} - {"model"}


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def plain(path):
    """An archive's arrays by their paths in the file, as h5py alone reads them."""
    arrays = {}

    def collect(name, node):
        if isinstance(node, h5py.Dataset):
            arrays[name] = node.asstr()[()] if h5py.check_string_dtype(node.dtype) else node[()]

    with h5py.File(path) as file:
        file.visititems(collect)
    return arrays


def flattened(tree, prefix=""):
    arrays = {}
    for name, value in tree.items():
        arrays |= flattened(value, f"{prefix}{name}/") if isinstance(value, dict) else {prefix + name: value}
    return arrays


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_an_archive_of_every_kind_is_read_whole(folder, kind):
    header, tree = archive.read(folder / f"{kind}.h5", kind)
    assert header.fingerprint
    assert_equal(flattened(tree), plain(folder / f"{kind}.h5"))


@pytest.mark.parametrize("kind", ["features", "stats", "factors", "scores"])
def test_each_utterance_gets_its_own_rows(folder, kind):
    stored = plain(folder / f"{kind}.h5")
    keys = list(stored["utterances"])
    offsets = stored.get("offsets", range(len(keys) + 1))
    backwards = Rows.of(folder / f"{kind}.h5", keys[::-1], kind)
    assert backwards.shapes.keys() == stored.keys() & {"frames", "vectors", "zero", "first", "scores"}
    for name in backwards.shapes:
        expected = np.concatenate(np.split(stored[name], offsets[1:-1])[::-1])
        assert_allclose(backwards.table(name), expected, rtol=1e-6)


def posterior_means(matrix, zero, first):
    """w = (I + T' N T)^-1 T' F, for each utterance."""
    precisions = np.eye(matrix.shape[-1]) + np.einsum("uc,cfr,cfs->urs", zero, matrix, matrix)
    return np.linalg.solve(precisions, np.einsum("cfr,ucf->ur", matrix, first)[..., None])[..., 0]


def test_a_stored_total_variability_gives_the_ivectors_of_the_equation(folder, tmp_path):
    matrix = plain(folder / "total-variability.h5")["total_variability"]
    rng = np.random.default_rng(0)
    zero = rng.uniform(1, 20, (3, len(matrix))).astype(np.float32)
    first = rng.standard_normal((3, *matrix.shape[:2]), np.float32)
    archive.write(
        tmp_path / "stats.h5", archive.Header("stats"), {"utterances": list("abc"), "zero": zero, "first": first}
    )
    here("extract-factors", folder / "total-variability.h5", tmp_path / "stats.h5", tmp_path / "out.h5")
    expected = posterior_means(matrix.astype(float), zero, first)
    assert_allclose(plain(tmp_path / "out.h5")["vectors"], expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["ubm", "eigenvoices", "total-variability", "emotion-space"])
def test_a_stored_ubm_gives_the_statistics_of_the_equation(folder, kind, tmp_path):
    stored = plain(folder / f"{kind}.h5")
    means = stored["ubm/means"]
    deviations = np.sqrt(stored["ubm/variances"])
    rng = np.random.default_rng(0)
    mixtures = rng.integers(len(means), size=200)
    frames = rng.normal(means[mixtures], deviations[mixtures]).astype(np.float32)
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        file.update(utterances=["a"], frames=frames, offsets=[0, len(frames)])
    here("accumulate-stats", folder / f"{kind}.h5", tmp_path / "frames.h5", tmp_path / "out.h5")

    distances = (frames[:, None] - means) / deviations
    log_densities = np.log(stored["ubm/weights"]) - np.log(deviations).sum(1) - 0.5 * (distances**2).sum(2)
    posteriors = softmax(log_densities, axis=1)
    stats = plain(tmp_path / "out.h5")
    assert_allclose(stats["zero"][0], posteriors.sum(0), atol=0.02)
    assert_allclose(stats["first"][0], np.einsum("tc,tcf->cf", posteriors, distances), atol=0.02)


def test_a_stored_back_end_gives_the_scores_of_its_weights(tmp_path):
    stored = plain(V2 / "backend.h5")
    vectors = np.random.default_rng(0).standard_normal((5, 3))
    with h5py.File(tmp_path / "vectors.h5", "w") as file:
        file.update(utterances=list("abcde"), vectors=vectors)
    here("score", V2 / "backend.h5", tmp_path / "vectors.h5", tmp_path / "out.h5")
    scores = plain(tmp_path / "out.h5")
    scaled = (vectors - stored["scaling/0/mean"]) / stored["scaling/0/scale"]
    assert_allclose(scores["scores"], scaled @ stored["backend/weights"] + stored["backend/bias"], rtol=1e-4, atol=1e-3)
    assert list(scores["classes"]) == list(stored["classes"])


def test_stored_scores_are_exported_under_their_classes(folder, tmp_path):
    here("export", folder / "scores.h5", "--output", tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    stored = plain(folder / "scores.h5")
    assert header == ["utterance", *stored["classes"]]
    assert [row[0] for row in rows] == list(stored["utterances"])
    assert_allclose(np.array([row[1:] for row in rows], float), stored["scores"], rtol=1e-5)


@pytest.mark.parametrize("system", ["ef-gb", "light", "twolevel-crf"])
def test_models_and_profiles_give_the_probabilities_that_they_gave(folder, system):
    model, recording = package.load_model(folder / f"model-{system}.h5"), folder / "recording.wav"
    for norm, expected in json.loads((folder / "probabilities.json").read_text())[system].items():
        profile = model.load_profile(folder / f"profile-{system}.h5") if norm == "enrolled" else None
        assert_allclose(list(model.predict(recording, profile).probabilities.values()), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["adapted", "general-adapted"])
def test_adapted_models_predict_what_release_0_2_0_predicted(name):
    prediction = package.load_model(V2 / f"model-{name}.h5").predict(V2 / "recording.wav")
    assert_allclose(list(prediction.probabilities.values()), PREDICTED[name]["none"], atol=2e-3)


def test_the_profile_of_an_adapted_model_moves_it_the_same_way():
    """Its offset is now a speaker factor, so the probabilities differ from those of release 0.2.0."""
    model = package.load_model(V2 / "model-adapted.h5")
    found = model.predict(V2 / "recording.wav", model.load_profile(V2 / "profile-adapted.h5")).probabilities
    alone, enrolled = (np.array(PREDICTED["adapted"][norm]) for norm in ("none", "enrolled"))
    assert np.corrcoef(np.array(list(found.values())) - alone, enrolled - alone)[0, 1] > 0.8


def test_a_model_of_ratings_predicts_what_release_0_2_0_predicted():
    prediction = package.load_model(V2 / "model-ratings.h5").predict(V2 / "recording.wav")
    assert prediction.dimensions == pytest.approx(PREDICTED["ratings"], abs=2e-3)
    assert prediction.probabilities == {}


@pytest.mark.parametrize("change", [{"cepstra": 30}, {"window_ms": 500}, {}])
def test_a_model_whose_settings_and_arrays_disagree_is_refused(tmp_path, change):
    header, tree = archive.read(FOLDERS[-1] / "model-ef-gb.h5")
    header.settings["features"][0].update(change)
    if not change:
        ubm = tree["none"]["representations"]["0"]["ubm"]
        ubm["variances"] = ubm["variances"][:1]
    archive.write(tmp_path / "model.h5", header, tree)
    with pytest.raises(package.UserError, match="damaged model"):
        package.load_model(tmp_path / "model.h5")
