"""Damaged weights are fetched again or refused, and never used."""

import shutil
import sys

import pytest

from emofactor import UserError
from emofactor.features import encoder_weights
from emofactor.speech import segmentation
from emofactor.store.weights import RECORD_SUFFIX, checked_weights, weights_digest
from emofactor.util.resources import weights_folder
from helpers import STORED, emofactor, here

SOUND = bytes(range(256)) * 4096
ZEROS = 256 * 1024


def zeroed(content):
    middle = len(content) // 2
    return content[:middle] + bytes(ZEROS) + content[middle + ZEROS :]


def truncated(content):
    return content[: len(content) // 2]


def offline():
    raise UserError("no network")


@pytest.mark.parametrize("known_digest", ["", weights_digest(SOUND)], ids=["recorded", "known"])
@pytest.mark.parametrize("damage", [zeroed, truncated, lambda content: b"\1" + content[1:]])
def test_a_damaged_file_is_refused_offline_and_mended_online(tmp_path, known_digest, damage):
    path = checked_weights(tmp_path / "net.onnx", lambda: SOUND, known_digest)
    assert checked_weights(path, offline, known_digest) == path
    path.write_bytes(damage(SOUND))
    with pytest.raises(UserError, match=r"net\.onnx is damaged.*no network"):
        checked_weights(path, offline, known_digest)
    assert checked_weights(path, lambda: SOUND, known_digest).read_bytes() == SOUND


def test_a_file_without_any_digest_is_used_unless_it_was_zeroed(tmp_path):
    path = tmp_path / "net.onnx"
    path.write_bytes(SOUND)
    assert checked_weights(path, offline) == path
    path.write_bytes(zeroed(SOUND))
    with pytest.raises(UserError, match="damaged"):
        checked_weights(path, offline)


@pytest.fixture
def networks(tmp_path, monkeypatch):
    """Copies of the two default networks in a folder as release 0.2.0 left it, which holds no digests."""
    originals = {"detector": segmentation.fetch(), "encoder": encoder_weights.fetch()}
    copies = {}
    for name, original in originals.items():
        copies[name] = tmp_path / "weights" / original.relative_to(weights_folder())
        copies[name].parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copies[name])
    monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "weights"))
    return copies


def test_a_folder_of_release_0_2_0_needs_no_network_and_is_not_written_to(networks, monkeypatch):
    before = set(weights_folder().rglob("*"))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert segmentation.fetch() == networks["detector"]
    assert encoder_weights.fetch() == networks["encoder"]
    assert set(weights_folder().rglob("*")) == before
    assert not any(path.suffix == RECORD_SUFFIX for path in before)


@pytest.mark.parametrize("name", ["detector", "encoder"])
def test_predict_and_fetch_refuse_zeroed_weights_offline(networks, name, tmp_path):
    networks[name].write_bytes(zeroed(networks[name].read_bytes()))
    no_network = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    for command in (["predict", "general", STORED / "v2/recording.wav"], ["fetch"]):
        assert f"{networks[name]} is damaged" in emofactor(*command, env=no_network, ok=False).stderr


def test_fetch_mends_a_truncated_detector(networks):
    whole = networks["detector"].read_bytes()
    networks["detector"].write_bytes(truncated(whole))
    here("fetch")
    assert networks["detector"].read_bytes() == whole


def test_a_download_that_arrives_damaged_is_not_kept(networks, tmp_path, monkeypatch):
    arrived = networks["detector"].rename(tmp_path / "arrived.onnx")
    arrived.write_bytes(zeroed(arrived.read_bytes()))
    monkeypatch.setattr("emofactor.store.hub.Repository.at_hand", lambda repository, file: arrived)
    with pytest.raises(UserError, match="arrived damaged"):
        segmentation.fetch()
    assert not networks["detector"].exists()
