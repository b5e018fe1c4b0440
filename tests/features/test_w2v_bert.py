"""w2v-BERT 2.0 on onnxruntime, against transformers: tiny random models in folders, and the real one."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from emofactor.corpora import emodb
from emofactor.corpora.demo import speak
from emofactor.features import encoder, encoder_weights, w2v_bert
from emofactor.features.encoder_source import LARGE, local_folder
from emofactor.system import settings
from helpers import REAL, needs, needs_corpora

pytestmark = needs("torch", "transformers")
SIGNAL = 0.1 * speak(1, "sad", 0, 12).astype(np.float32)


def reference(folder, signals, layers):
    """(signal, layer, mean or deviation, unit)"""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(folder)
    model.encoder.layers = model.encoder.layers[:layers]
    found = []
    for signal in signals:
        inputs = transformers.SeamlessM4TFeatureExtractor()(signal, sampling_rate=16_000, pad_to_multiple_of=None)
        with torch.inference_mode():
            hidden = model(torch.tensor(inputs.input_features), output_hidden_states=True).hidden_states
        frames = [torch.nn.functional.layer_norm(layer[0], layer.shape[-1:]).numpy() for layer in hidden]
        found.append([[layer.mean(axis=0), layer.std(axis=0)] for layer in frames])
    return np.array(found)


@pytest.mark.parametrize("samples", [3_200, 16_001, 16_170])
def test_the_spectrogram_is_that_of_transformers(samples):
    import transformers

    expected = transformers.SeamlessM4TFeatureExtractor()(
        SIGNAL[:samples], sampling_rate=16_000, pad_to_multiple_of=None
    )
    assert_allclose(w2v_bert.stacked_log_mel(SIGNAL[:samples], 160).T, expected.input_features[0], atol=5e-3)


def test_the_float_graph_is_exact(tmp_path, monkeypatch):
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    config = transformers.Wav2Vec2BertConfig(**sizes, initializer_range=0.3, left_max_position_embeddings=20)
    transformers.Wav2Vec2BertModel(config).save_pretrained(tmp_path / "model")
    monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "weights"))
    monkeypatch.setattr(encoder_weights, "has_cuda", lambda: True)
    signals = [SIGNAL, SIGNAL[:3_200]]
    ours = encoder.Encoder(type="encoder", model=str(tmp_path / "model"), revision="", depth=1).extract(signals)
    assert_allclose(ours, reference(tmp_path / "model", signals, 2).reshape(2, -1), atol=2e-3)


@needs_corpora("emodb")
def test_in_8_bits_it_errs_far_less_than_recordings_differ():
    signals = [soundfile.read(u.path, dtype="float32")[0] for u in sorted(emodb.read(REAL["emodb"]).utterances)[::130]]
    expected = reference(local_folder(LARGE.model, LARGE.revision), signals, 16)
    front_end = settings.load().features["w2v-bert"].pinned()
    assert (front_end.model, front_end.revision, front_end.depth) == LARGE
    errors = np.reshape(front_end.extract(signals), expected.shape) - expected
    by_layer = np.square(errors).sum(axis=(0, 2, 3)) / np.square(expected - expected.mean(axis=0)).sum(axis=(0, 2, 3))
    assert by_layer.max() < 0.03
