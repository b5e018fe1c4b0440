"""The encoder system, and tiny random models of the wav2vec 2.0 family."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import emofactor as package
from emofactor import UserError
from emofactor.corpora.demo import speak
from emofactor.features import encoder
from emofactor.features.encoder_source import local_folder, pin
from emofactor.report.outcome import Outcome
from helpers import archives, needs

pytestmark = needs("torch", "transformers")
TINY = "openai/whisper-tiny"
SIGNALS = [0.1 * speak(1, "sad", take, syllables).astype(np.float32) for take, syllables in enumerate((3, 9, 5))]
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "conv_dim": [16] * 7,
}
FAMILY = {
    "wav2vec2": {},
    "hubert": {},
    "wavlm": {},
    "wav2vec2 large": {"do_stable_layer_norm": True, "feat_extract_norm": "layer"},
}


def save_random(folder, name="wav2vec2"):
    import transformers

    transformers.set_seed(0)
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(name.split()[0], **SMALL, **FAMILY[name])
    ).eval()
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return model


def extract(signals, model):
    name, revision = pin(str(model), "")
    return np.array(encoder.Encoder(type="encoder", model=name, revision=revision, depth=1.0).extract(signals))


def pooled(layers):
    from torch.nn.functional import layer_norm

    normalised = [layer_norm(layer[0], layer.shape[-1:]).detach().numpy() for layer in layers]
    return np.concatenate([part for layer in normalised for part in (layer.mean(0), layer.std(0))])


@pytest.mark.parametrize("name", FAMILY)
def test_a_batch_changes_no_result(name, tmp_path, monkeypatch):
    save_random(model := tmp_path, name)
    alone = np.vstack([extract([signal], model) for signal in SIGNALS])
    monkeypatch.setattr(encoder._load(*pin(str(model), ""), 1.0), "batch_seconds", 100)
    assert_allclose(extract(SIGNALS, model), alone, atol=1e-3)


def test_wav2vec2_layers_are_those_of_transformers(tmp_path):
    import torch

    model, signal = save_random(tmp_path), SIGNALS[1]
    layers = model(torch.tensor((signal - signal.mean()) / signal.std())[None], output_hidden_states=True).hidden_states
    assert_allclose(extract([signal], tmp_path)[0], pooled(layers), atol=2e-3)


def test_only_safetensors_of_known_families_are_opened_and_a_changed_folder_is_noticed(tmp_path):
    save_random(tmp_path)
    pinned = pin(str(tmp_path), "")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="no safetensors"):
        pin(str(tmp_path), "")
    with pytest.raises(UserError, match="not the one that the model was trained with"):
        local_folder(*pinned)
    (tmp_path / "config.json").write_text('{"model_type": "mine", "auto_map": {"AutoModel": "mine.Model"}}')
    with pytest.raises(UserError, match="of type 'mine'"):
        pin(str(tmp_path), "")


def test_the_encoder_system_learns_encodes_once_and_pins_its_revision(study, tmp_path):
    changes = {"features": {"encoder": {"model": TINY}}}
    plan = study.run(work := tmp_path / "work", "encoder", changes=changes, nj=2)
    assert min(Outcome(row).figures["accuracy"] for row in plan.rows) > 60
    encoded = archives(work, "features")
    study.run(work, "encoder", changes=changes, tasks=["custom-phone"])
    assert archives(work, "features") == encoded
    model = package.load_model(work / "models/encoder.h5")
    assert len(model.settings["features"][0]["revision"]) == 40
    assert model.predict(study.rows[-1][0]).emotion == "sad"
