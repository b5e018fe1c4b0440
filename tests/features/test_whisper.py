"""Whisper on onnxruntime, against transformers: the smallest real model, and tiny random ones in folders."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

from emofactor.corpora.demo import speak
from emofactor.features import encoder, encoder_source, encoder_weights, onnx_graph, twin_neurons, whisper
from emofactor.features.encoder_source import Pinned, local_folder, pin
from emofactor.store.weights import RECORD_SUFFIX
from emofactor.util.errors import UserError
from emofactor.util.resources import CONF
from helpers import needs

pytestmark = needs("torch", "transformers")
TINY = "openai/whisper-tiny"
SIGNALS = [0.1 * speak(1, "sad", take, syllables).astype(np.float32) for take, syllables in enumerate((3, 9, 5))]
WINDOW = np.resize(SIGNALS[1], 30 * 16_000)


@pytest.fixture(autouse=True)
def weights(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "weights"))
    encoder._load.cache_clear()
    return tmp_path / "weights"


def extract(signals, model, depth=1.0):
    return np.array(encoder.Encoder(type="encoder", model=str(model), revision="", depth=depth).extract(signals))


def reference(folder):
    """All layers but the last, which transformers normalises once more."""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    inputs = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)(
        WINDOW, sampling_rate=16_000, return_tensors="pt"
    )
    with torch.inference_mode():
        layers = model.encoder(inputs.input_features, output_hidden_states=True).hidden_states[:-1]
    normalised = [torch.nn.functional.layer_norm(layer[0], layer.shape[-1:]).numpy() for layer in layers]
    return np.concatenate([part for layer in normalised for part in (layer.mean(0), layer.std(0))])


def save_random(folder, dtype="float32", **saving):
    import torch
    import transformers

    transformers.set_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.WhisperConfig(
        d_model=16,
        num_mel_bins=128,
        init_std=0.2,
        **{f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()},
    )
    transformers.WhisperModel(config).to(getattr(torch, dtype)).save_pretrained(folder, **saving)
    return folder


def test_the_layers_are_those_of_transformers_and_only_the_encoder_is_downloaded(tmp_path, monkeypatch):
    pinned = pin(TINY, "")
    expected = reference(local_folder(*pinned))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "empty"))
    ours = extract([WINDOW], TINY, depth=0.75)[0]
    assert np.linalg.norm(ours - expected) < 0.02 * np.linalg.norm(expected)
    assert [path.name for path in (tmp_path / "hub").glob("*/snapshots/*/*")] == ["config.json"]
    assert not list((tmp_path / "empty").rglob("*.safetensors"))


@pytest.mark.parametrize(("dtype", "shard"), [("float32", "1GB"), ("float16", "20KB"), ("bfloat16", "1GB")])
def test_the_float_graph_for_cuda_is_exact_from_any_folder(dtype, shard, tmp_path, monkeypatch):
    folder = save_random(tmp_path / "model", dtype, max_shard_size=shard)
    monkeypatch.setattr(encoder_weights, "has_cuda", lambda: True)
    assert_allclose(extract([WINDOW], folder, depth=0.5)[0], reference(folder), atol=1e-3)


@pytest.mark.parametrize("samples", [3_200, 16_001, 16_159])
def test_the_spectrogram_is_that_of_transformers(samples):
    import transformers

    expected = transformers.WhisperFeatureExtractor()(WINDOW[:samples], sampling_rate=16_000, padding="longest")
    assert_allclose(whisper.log_mel(WINDOW[:samples], 80), expected.input_features[0], atol=1e-3)


def test_neither_a_batch_nor_threads_change_a_result_and_long_audio_is_windowed(tmp_path):
    folder = save_random(tmp_path / "model")
    with ThreadPoolExecutor(3) as pool:
        alone = np.vstack(list(pool.map(lambda signal: extract([signal], folder), SIGNALS)))
    assert_array_equal(extract(SIGNALS, folder), alone)
    assert_allclose(*extract([WINDOW, np.tile(WINDOW, 2)], folder), atol=1e-6)


def test_no_pair_of_products_overflows_16_bits():
    matrix = np.random.default_rng(0).uniform(-1, 1, (64, 500)).astype(np.float32)
    matrix[:, 0] = 0
    values, scale = onnx_graph.quantise(matrix)
    pairs = values.astype(int).reshape(32, 2, -1)
    assert 255 * max(pairs.clip(min=0).sum(1).max(), -pairs.clip(max=0).sum(1).min()) < 2**15
    assert_allclose(values * scale, matrix, atol=1 / 127)


def test_twin_neurons_are_merged_and_the_layer_gives_the_same():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.standard_normal((42, 21)), [1] * 40 + [3, 40], axis=0)
    rows = rng.permutation(rows + 1e-3 * rng.standard_normal(rows.shape)).astype(np.float32)
    layer = twin_neurons.FeedForward(rows[:, :-1], rows[:, -1], rng.random((20, len(rows)), np.float32))
    frames = rng.standard_normal((50, 20))

    def output(inward, bias, outward):
        return np.maximum(frames @ inward.T + bias, 0) @ outward.T

    fewer = twin_neurons.merged(layer)
    assert (len(fewer.inward), np.count_nonzero(fewer.bias)) == (48, 40 + 1 + 3)
    assert_allclose(output(*fewer), output(*layer), atol=0.05)


def test_of_several_processes_one_converts_and_none_needs_torch(tmp_path, weights):
    script = (
        "import sys, numpy; sys.modules.update(torch=None, transformers=None, safetensors=None);"
        "from emofactor.features.encoder import Encoder;"
        "encoder = Encoder(type='encoder', model=sys.argv[1], revision='', depth=1);"
        "print(encoder.extract([numpy.sin(numpy.arange(8000.0))])[0].sum())"
    )
    command = [sys.executable, "-c", script, save_random(tmp_path / "model")]
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: subprocess.run(command, capture_output=True, text=True, check=True), range(3)))
    assert sum("Fetching the encoder" in run.stderr for run in runs) == 1
    assert len({run.stdout for run in runs}) == len(list(weights.glob("*.onnx"))) == 1


def test_a_copied_weights_folder_is_all_that_the_default_encoder_needs(tmp_path, monkeypatch):
    default = yaml.safe_load((CONF / "systems.yaml").read_text())["features"]["encoder"]
    made = encoder_weights.fetch(Pinned(*pin(str(save_random(tmp_path / "model")), ""), depth=0.75))
    kept = made.rename(
        encoder_weights.graph_path(Pinned(*pin(default["model"], default["revision"]), default["depth"]))
    )
    made.with_suffix(RECORD_SUFFIX).rename(kept.with_suffix(RECORD_SUFFIX))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert encoder_weights.fetch() == kept
    assert len(encoder.Encoder(**default).extract(SIGNALS)) == len(SIGNALS)
    assert pin(default["model"], "")[1] == encoder_source.SMALL.revision


@pytest.mark.parametrize("damage", [lambda whole: whole[:1000], lambda whole: whole[:-9000] + bytes(4) + whole[-8996:]])
def test_a_damaged_graph_is_made_again(tmp_path, damage):
    folder = save_random(tmp_path / "model")
    expected = extract(SIGNALS, folder)
    graph = encoder_weights.graph_path(Pinned(*pin(str(folder), ""), depth=1.0))
    whole = graph.read_bytes()
    assert damage(whole) != whole
    graph.write_bytes(damage(whole))
    encoder._load.cache_clear()
    assert_array_equal(extract(SIGNALS, folder), expected)
    assert graph.read_bytes() == whole


def test_tensors_of_the_default_model_must_have_their_known_digest(tmp_path, weights, monkeypatch):
    folder = save_random(tmp_path / "model")
    monkeypatch.setattr("emofactor.store.hub.Repository.at_hand", lambda repository, file: folder / file)
    with pytest.raises(UserError, match="damaged: their digest"):
        encoder_weights.fetch()
    assert not list(weights.glob("*.onnx"))


def test_damaged_tensors_get_a_message_and_leave_no_graph(tmp_path, weights):
    folder = save_random(tmp_path / "model")
    stored = folder / "model.safetensors"
    for content in (stored.read_bytes()[:20_000], b"version https://git-lfs.github.com/spec/v1"):
        stored.write_bytes(content)
        with pytest.raises(UserError, match="damaged or cut short"):
            extract(SIGNALS, folder)
    assert not list(weights.glob("*.onnx"))


def test_another_family_without_torch_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "hubert"}')
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setattr("emofactor.features.encoder.find_spec", lambda name: None)
    with pytest.raises(UserError, match="needs the neural extra"):
        extract(SIGNALS, tmp_path)
