"""Where an encoder's files are, and the revision that pins them."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from emofactor.util.arrays import Settings
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import file_digest, fingerprint
from emofactor.util.resources import weights_folder


class Pinned(NamedTuple):
    model: str
    revision: str
    depth: float  # the share of its layers that is run


# The encoders of the packaged models `general` and `general-large`.
SMALL = Pinned("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", depth=0.75)
LARGE = Pinned("facebook/w2v-bert-2.0", "da985ba0987f70aaeb84a80f2851cfac8c697a7b", depth=0.67)
FIXED_REVISIONS = {encoder.model: encoder.revision for encoder in (SMALL, LARGE)}

FILES = ("config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json")
FAMILIES = ("whisper", "wav2vec2-bert", "wav2vec2", "hubert", "wavlm", "unispeech-sat")
LOCAL = "files-"  # the revision of a local folder is a hash of its files


def pin(model: str, revision: str) -> tuple[str, str]:
    """The model's full name and its exact revision. The packaged models' encoders, and a commit, need no network."""
    folder = Path(model)
    if folder.is_dir():
        _check(folder)
        return str(folder.resolve()), _files_revision(folder)
    revision = revision or FIXED_REVISIONS.get(model, "main")
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return model, revision
    return model, _hub_configuration(model, revision).parent.name


def layers_at(depth: float, layers: int) -> int:
    """How many of a model's layers are run."""
    return max(1, round(depth * layers))


def converted_path(encoder: Pinned, version: int, quantised: bool) -> Path:
    """Where a pinned model's ONNX graph is kept. `version` is of the code that converts it."""
    precision = "8bit" if quantised else "float"
    variant = fingerprint(version, encoder.revision, float(encoder.depth))
    return weights_folder() / f"{Path(encoder.model).name}-{precision}-{variant}.onnx"


def configuration(model: str, revision: str) -> Settings:
    """The config.json of a pinned model."""
    if revision.startswith(LOCAL):
        return _read_configuration(local_folder(model, revision))
    return _read_configuration(_hub_configuration(model, revision).parent)


def local_folder(model: str, revision: str) -> Path:
    """All files of a pinned model."""
    if revision.startswith(LOCAL):
        folder = Path(model)
        if not folder.is_dir() or _files_revision(folder) != revision:
            raise UserError(f"the encoder in {model} is missing, or is not the one that the model was trained with")
    else:
        folder = _cached_folder(model, revision) or _download(model, revision)
    _check(folder)
    return folder


def _cached_folder(model: str, revision: str) -> Path | None:
    """The model's folder in Hugging Face's cache, if its weights are there."""
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(model, "model.safetensors", revision=revision)
    return Path(weights).parent if isinstance(weights, str) else None


def _download(model: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download

    with _fetching(model):
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(FILES)))


@contextmanager
def weight_files(model: str, revision: str) -> Iterator[list[IO[bytes]]]:
    """A pinned model's safetensors, open. Of a file on the hub, only what is read is downloaded."""
    from huggingface_hub import HfFileSystem

    with ExitStack() as stack:
        if revision.startswith(LOCAL) or _cached_folder(model, revision):
            paths = sorted(local_folder(model, revision).glob("model*.safetensors"))
            yield [stack.enter_context(path.open("rb")) for path in paths]
            return
        stack.enter_context(_fetching(model))
        hub = HfFileSystem()
        names = hub.glob(f"{model}@{revision}/model.safetensors") or hub.glob(f"{model}@{revision}/model-*.safetensors")
        if not names:
            raise _no_safetensors(model)
        yield [stack.enter_context(hub.open(name, "rb", cache_type="none")) for name in names]


def _files_revision(folder: Path) -> str:
    return LOCAL + fingerprint([file_digest(path) for pattern in FILES for path in sorted(folder.glob(pattern))])


def _hub_configuration(model: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download

    with _fetching(model):
        return Path(hf_hub_download(model, "config.json", revision=revision))


@contextmanager
def _fetching(model: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
        raise UserError(
            f"the encoder '{model}' is no folder, and cannot be fetched from huggingface.co ({type(error).__name__});"
            f" connect to the network, or run 'emofactor fetch FOLDER' on a machine that has one,"
            f" and copy that folder to {weights_folder()}"
        ) from error


def _read_configuration(folder: Path) -> Settings:
    try:
        found = json.loads((folder / "config.json").read_bytes())
        family = found["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder} has no config.json that names a model_type") from error
    if family not in FAMILIES:
        raise UserError(f"the encoder in {folder} is of type '{family}'; these work: {', '.join(FAMILIES)}")
    return found


def _check(folder: Path) -> None:
    _read_configuration(folder)
    if not any(folder.glob("model*.safetensors")):
        raise _no_safetensors(folder)


def _no_safetensors(model: str | Path) -> UserError:
    return UserError(
        f"the encoder in {model} has no safetensors weights; other formats can run code and are not opened"
    )
