"""Files of every released format version keep opening, and keep their meaning. Never regenerate them."""

import json

import pytest
from numpy.testing import assert_allclose

import emofactor as package
from emofactor.stages import STAGES
from emofactor.store import archive
from helpers import STORED

FOLDERS = [STORED / f"v{version}" for version in range(1, archive.FORMAT_VERSION + 1)]
V2 = STORED / "v2"
PREDICTED = json.loads((V2 / "predictions.json").read_text())
KINDS = {stage.kind for stage in STAGES.values()} - {"model"}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_an_archive_of_every_kind_opens(folder):
    for kind in KINDS:
        header, tree = archive.read(folder / f"{kind}.h5", kind)
        assert header.fingerprint
        assert tree


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("system", ["ef-gb", "light", "twolevel-crf"])
def test_models_and_profiles_give_the_probabilities_that_they_gave(folder, system):
    model, recording = package.load_model(folder / f"model-{system}.h5"), folder / "recording.wav"
    for norm, expected in json.loads((folder / "probabilities.json").read_text())[system].items():
        profile = model.load_profile(folder / f"profile-{system}.h5") if norm == "enrolled" else None
        assert_allclose(list(model.predict(recording, profile).probabilities.values()), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "norm"),
    [
        ("adapted", "none"),
        ("adapted", "enrolled"),
        ("general", "none"),
        ("general", "enrolled"),
        ("general-adapted", "none"),
    ],
)
def test_adapted_and_packaged_models_predict_what_release_0_2_0_predicted(name, norm):
    model = package.load_model("general" if name == "general" else V2 / f"model-{name}.h5")
    profile = model.load_profile(V2 / f"profile-{name}.h5") if norm == "enrolled" else None
    prediction = model.predict(V2 / "recording.wav", profile)
    assert_allclose(list(prediction.probabilities.values()), PREDICTED[name][norm], atol=2e-3)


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
