"""The first download of an encoder and of the detector, with tiny stand-in weights from a hub on loopback."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

from emofactor.commands.fetch import fetch
from emofactor.features import encoder, encoder_source, encoder_weights
from emofactor.features.encoder_source import Pinned, local_folder, pin
from emofactor.speech import segmentation
from emofactor.store.weights import weights_digest
from emofactor.util import networks
from emofactor.util.errors import UserError
from emofactor.util.networks import CPU, CUDA
from emofactor.util.resources import weights_folder
from stand_in_hub import COMMIT, Hub, SocksProxy, running

TINY = Pinned("stand-in/whisper", COMMIT, depth=1.0)
CONFIG = json.dumps({"model_type": "whisper", "encoder_layers": 1, "encoder_attention_heads": 2}).encode()
DETECTOR = np.random.default_rng(0).bytes(100_000)
DECODER_BYTES = 400_000


def whisper_tensors():
    matrices = {"conv1": (16, 80, 3), "conv2": (16, 16, 3), "embed_positions": (1500, 16)}
    matrices |= {f"layers.0.self_attn.{name}_proj": (16, 16) for name in ("q", "k", "v", "out")}
    matrices |= {"layers.0.fc1": (32, 16), "layers.0.fc2": (16, 32)}
    matrices |= {"layers.0.self_attn_layer_norm": (16,), "layers.0.final_layer_norm": (16,)}
    shapes = {"decoder.unused": (DECODER_BYTES // 4,)}
    for name, shape in matrices.items():
        shapes |= {f"encoder.{name}.weight": shape, f"encoder.{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    return {name: 0.2 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def safetensors(tensors):
    entries, body = {}, b""
    for name, array in tensors.items():
        entries[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(body), len(body) + array.nbytes]}
        body += array.tobytes()
    header = json.dumps(entries).encode()
    return len(header).to_bytes(8, "little") + header + body


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """The hub in use, for a user who has nothing yet."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("HF_") or name == "HUGGING_FACE_HUB_TOKEN":
            monkeypatch.delenv(name)
    with running(Hub()) as server:
        server.files = {
            "config.json": CONFIG,
            "preprocessor_config.json": b"{}",
            "model.safetensors": safetensors(whisper_tensors()),
            segmentation.FILE: DETECTOR,
        }
        use_endpoint(monkeypatch, server.address)
        monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "my weights"))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hf/hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "hf/token"))
        monkeypatch.setattr("emofactor.store.transfer.PAUSES", (0, 0))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)  # as importing emofactor does
        monkeypatch.setitem(encoder_source.FIXED_REVISIONS, TINY.model, COMMIT)  # like a packaged model's
        monkeypatch.setattr(segmentation, "DIGEST", weights_digest(DETECTOR))
        huggingface_hub.close_session()  # a session reads the proxies when it is made
        yield server
    huggingface_hub.close_session()
    encoder._load.cache_clear()
    networks.has_cuda.cache_clear()


def use_endpoint(monkeypatch, address):
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def graph(hub, tmp_path):
    """As it is made from a folder, without a download."""
    (tmp_path / "local").mkdir()
    for name in ("config.json", "model.safetensors"):
        (tmp_path / "local" / name).write_bytes(hub.files[name])
    return encoder_weights.fetch(Pinned(*pin(str(tmp_path / "local"), ""), depth=1.0)).read_bytes()


@pytest.fixture(params=["detector", "encoder"])
def network(request, graph):
    if request.param == "detector":
        return SimpleNamespace(fetch=segmentation.fetch, content=DETECTOR, file=segmentation.FILE)
    return SimpleNamespace(fetch=lambda: encoder_weights.fetch(TINY), content=graph, file="model.safetensors")


def failure(network):
    with pytest.raises(UserError) as caught:
        network.fetch()
    return str(caught.value)


def pieces():
    return list(weights_folder().glob("downloads/*/.pieces/*/*"))


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_mirror_without_an_api_serves_with_or_without_ranges(hub, network, honours_range):
    hub.honours_range = honours_range
    assert network.fetch().read_bytes() == network.content
    assert not any("/api/" in path for path in hub.paths)
    assert hub.sent < (DECODER_BYTES if honours_range else 1.01 * len(hub.files[network.file]))
    assert not pieces()


def test_a_later_try_goes_on_from_what_has_arrived(hub, network):
    network.fetch().unlink()
    needed = hub.sent - len(CONFIG) * (network.file == "model.safetensors")
    hub.sent, hub.budget = 0, needed - 1000
    message = failure(network)
    assert "broke off" in message
    assert "What has arrived is kept" in message
    hub.sent, hub.budget = 0, 10**9
    assert network.fetch().read_bytes() == network.content
    assert hub.sent == 1000


def test_a_line_that_keeps_breaking_needs_one_command(hub, network):
    hub.longest_answer = 20_000
    assert network.fetch().read_bytes() == network.content


def test_a_broken_download_without_ranges_starts_again(hub, network):
    hub.honours_range, hub.longest_answer = False, 50_000
    assert "broke off" in failure(network)
    hub.longest_answer = 10**9
    assert network.fetch().read_bytes() == network.content


def test_a_401_is_named_and_a_token_gets_past_it(hub, network, monkeypatch):
    hub.token = "right"
    assert f"from {hub.address}: the server answered HTTP 401 Unauthorized; it wants a token" in failure(network)
    monkeypatch.setenv("HF_TOKEN", "wrong")
    assert "does not accept the token" in failure(network)
    monkeypatch.setenv("HF_TOKEN", "right")
    assert network.fetch().read_bytes() == network.content


def test_a_socks_proxy_is_used(hub, network, monkeypatch):
    with running(SocksProxy(hub)) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.address)
        assert network.fetch().read_bytes() == network.content
    assert proxy.tunnels == len(hub.paths) > 0


@pytest.mark.parametrize(("scheme", "cause"), [("socks5", "was refused"), ("socks", "must start with")])
def test_a_proxy_that_fails_is_named_without_its_password(network, monkeypatch, scheme, cause):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://anna:secret@{place}")
        message = failure(network)
    assert f"through the proxy {scheme}://{place}: " in message
    assert cause in message
    assert "secret" not in message


def test_a_portal_a_missing_file_and_the_offline_switch_are_named(hub, network, monkeypatch):
    hub.content_type = "text/html"
    assert "a web page came" in failure(network)
    hub.files = {}
    assert "HTTP 404" in failure(network)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    hub.paths.clear()
    assert "HF_HUB_OFFLINE" in failure(network)
    assert not hub.paths


def test_what_arrives_damaged_is_not_kept(hub, network):
    whole = hub.files[network.file]
    hub.files[network.file] = whole[:-500]
    message = failure(network)
    assert "damaged" in message
    assert hub.address in message
    assert not pieces()
    hub.files[network.file] = whole
    assert network.fetch().read_bytes() == network.content


def test_the_commands_in_the_message_are_a_way_round(hub, network, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    commands = [shlex.split(line) for line in failure(network).splitlines() if line.startswith("  hf ")]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    for program, *arguments in commands:
        environment = os.environ | quiet | {"HF_ENDPOINT": hub.address}
        subprocess.run([Path(sys.executable).with_name(program), *arguments], env=environment, check=True)
    assert network.fetch().read_bytes() == network.content


def test_another_model_its_branch_and_its_shards_need_no_api(hub, graph, monkeypatch):
    monkeypatch.delitem(encoder_source.FIXED_REVISIONS, TINY.model)
    unsharded = encoder_weights.fetch(TINY)
    assert unsharded.read_bytes() == graph
    unsharded.unlink()
    tensors = whisper_tensors()
    shard_of = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    del hub.files["model.safetensors"]
    for shard in set(shard_of.values()):
        hub.files[shard] = safetensors({name: tensors[name] for name in tensors if shard_of[name] == shard})
    hub.files["model.safetensors.index.json"] = json.dumps({"weight_map": shard_of}).encode()
    assert pin(TINY.model, "main") == (TINY.model, COMMIT)
    assert encoder_weights.fetch(TINY).read_bytes() == graph
    whole = {path.name: path.read_bytes() for path in local_folder(TINY.model, COMMIT).iterdir() if path.is_file()}
    assert whole == {name: content for name, content in hub.files.items() if name != segmentation.FILE}


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(hub):
    with pytest.raises(UserError, match="is no folder, nor the name of a model"):
        pin("./my/encoder", "")
    assert not hub.paths


@pytest.fixture
def onnxruntime_gpu(monkeypatch):
    """A mock, in which all sessions run on the CPU. `card` is "works", "absent" or "no cuDNN"."""
    state = SimpleNamespace(card="works", opened={})

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options=None, providers=()):
            if CUDA in providers and state.card == "absent":
                raise RuntimeError("CUDA failure 100: no CUDA-capable device is detected")
            super().__init__(model, options, [CPU])
            self.chosen = providers if state.card == "works" else [CPU]
            if isinstance(model, Path):
                state.opened[model.name.split("-")[1]] = providers[0]

        def get_providers(self):
            return getattr(self, "chosen", [CPU])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    networks.has_cuda.cache_clear()
    return state


def encode():
    front_end = encoder.Encoder(type="encoder", **TINY._asdict())
    assert np.isfinite(front_end.extract([np.sin(np.arange(8000.0))])).all()


@pytest.mark.parametrize(
    ("card", "opened"), [("works", {"float": CUDA}), ("absent", {"8bit": CPU}), ("no cuDNN", {"8bit": CPU})]
)
def test_only_a_gpu_that_works_gets_the_float_graph(onnxruntime_gpu, card, opened):
    onnxruntime_gpu.card = card
    encode()
    assert onnxruntime_gpu.opened == opened


@pytest.mark.parametrize(("options", "opened"), [([], {"8bit": CPU}), (["--gpu"], {"float": CUDA})])
def test_an_offline_gpu_machine_uses_what_fetch_brought(hub, onnxruntime_gpu, monkeypatch, caplog, options, opened):
    monkeypatch.setattr(encoder_source, "SMALL", TINY)
    onnxruntime_gpu.card = "absent"
    assert CliRunner().invoke(fetch, options, catch_exceptions=False).exit_code == 0
    onnxruntime_gpu.card = "works"
    networks.has_cuda.cache_clear()
    hub.paths.clear()
    encode()
    assert onnxruntime_gpu.opened == opened
    assert not hub.paths
    assert ("fetch --gpu" in caplog.text) == (not options)
