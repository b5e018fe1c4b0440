"""Where an encoder's weights are, and the revision that pins them."""

import json
import re
from pathlib import Path

from emofactor.errors import UserError
from emofactor.store.fingerprint import file_digest, fingerprint

FILES = ("config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json")
FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm", "unispeech-sat")
LOCAL = "files-"  # the revision of a local folder is a hash of its files


def pin(model: str, revision: str) -> tuple[str, str]:
    """The model's full name and its exact revision."""
    if (folder := Path(model)).is_dir():
        return str(folder.resolve()), _files_revision(_checked(folder))
    return model, _checked(_snapshot(model, revision or "main")).name


def local_folder(model: str, revision: str) -> Path:
    if not revision.startswith(LOCAL):
        return _checked(_snapshot(model, revision))
    if not Path(model).is_dir() or _files_revision(Path(model)) != revision:
        raise UserError(f"the encoder in {model} is missing, or is not the one that the model was trained with")
    return _checked(Path(model))


def _files_revision(folder: Path) -> str:
    return LOCAL + fingerprint([file_digest(path) for pattern in FILES for path in sorted(folder.glob(pattern))])


def _snapshot(model: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        pinned = re.fullmatch(r"[0-9a-f]{40}", revision)
        if pinned and isinstance(weights := try_to_load_from_cache(model, "model.safetensors", revision=revision), str):
            return Path(weights).parent
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
        raise UserError(
            f"the encoder '{model}' is no folder, and cannot be fetched from huggingface.co ({type(error).__name__});"
            " set features.encoder.model to a folder that holds it"
        ) from error


def _checked(folder: Path) -> Path:
    try:
        family = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{folder} has no config.json that names a model_type") from error
    if family not in FAMILIES:
        raise UserError(f"the encoder in {folder} is of type '{family}'; these work: {', '.join(FAMILIES)}")
    if not any(folder.glob("model*.safetensors")):
        raise UserError(
            f"the encoder in {folder} has no safetensors weights; other formats can run code and are not opened"
        )
    return folder
