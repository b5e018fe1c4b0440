"""Where an encoder's files are, and the revision that pins them."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from emofactor.store.hub import NotOnHubError, ReadRange, Repository, read_range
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

CONFIG = "config.json"
PREPROCESSOR = "preprocessor_config.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
SHARD = re.compile(r"model[\w.-]*\.safetensors")
FILES = (CONFIG, PREPROCESSOR, "model*.safetensors", SHARD_INDEX)
FAMILIES = ("whisper", "wav2vec2-bert", "wav2vec2", "hubert", "wavlm", "unispeech-sat")
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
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
    return model, _repository(model, revision).commit(CONFIG)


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
    return _read_configuration(_repository(model, revision).path(CONFIG).parent)


def local_folder(model: str, revision: str) -> Path:
    """All files of a pinned model."""
    if revision.startswith(LOCAL):
        folder = Path(model)
        if not folder.is_dir() or _files_revision(folder) != revision:
            raise UserError(f"the encoder in {model} is missing, or is not the one that the model was trained with")
    else:
        repository = _repository(model, revision)
        weights = _weight_names(repository)
        index = [] if weights == [WEIGHTS] else [SHARD_INDEX]
        folder = repository.gathered([CONFIG, PREPROCESSOR, *index, *weights])
    _check(folder)
    return folder


@contextmanager
def weight_files(model: str, revision: str) -> Iterator[list[ReadRange]]:
    """A reader for each of a pinned model's safetensors. Of a file on the hub, only what is read is downloaded."""
    if revision.startswith(LOCAL):
        yield [partial(read_range, path) for path in sorted(local_folder(model, revision).glob("model*.safetensors"))]
        return
    repository = _repository(model, revision)
    with ExitStack() as stack:
        yield [stack.enter_context(repository.ranges(name)) for name in _weight_names(repository)]


def damage_advice(model: str, revision: str) -> str:
    if revision.startswith(LOCAL):
        return f"Copy them into {model} again"
    return _repository(model, revision).damage_advice(WEIGHTS)


def _repository(model: str, revision: str) -> Repository:
    if not HUB_NAME.fullmatch(model):
        raise UserError(f"the encoder '{model}' is no folder, nor the name of a model on the hub")
    if model in FIXED_REVISIONS:
        return Repository(f"the encoder '{model}'", model, revision, needed=(CONFIG, WEIGHTS))
    title = f"the encoder '{model}' is no folder, and"
    return Repository(title, model, revision, needed=(CONFIG, PREPROCESSOR, WEIGHTS))


def _weight_names(repository: Repository) -> list[str]:
    """One file, or the shards that an index names. A mirror may be unable to list files."""
    if repository.name in FIXED_REVISIONS or repository.at_hand(WEIGHTS):
        return [WEIGHTS]
    if not repository.at_hand(SHARD_INDEX) and repository.has(WEIGHTS):
        return [WEIGHTS]
    try:
        index = repository.path(SHARD_INDEX)
    except NotOnHubError as error:
        raise _no_safetensors(repository.name) from error
    try:
        shards = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        if not shards or not all(map(SHARD.fullmatch, shards)):
            raise ValueError("not names of shards")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{index} is no list of safetensors files; remove it, and it is fetched again") from error
    return shards


def _files_revision(folder: Path) -> str:
    return LOCAL + fingerprint([file_digest(path) for pattern in FILES for path in sorted(folder.glob(pattern))])


def _read_configuration(folder: Path) -> Settings:
    try:
        found = json.loads((folder / CONFIG).read_bytes())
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
