"""Whisper's converted encoder: made once from its safetensors, and kept in the weights folder."""

import json
import re
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from emofactor.features.encoder_source import (
    DEFAULT_DEPTH,
    DEFAULT_MODEL,
    DEFAULT_REVISION,
    configuration,
    weight_files,
)
from emofactor.features.whisper import has_cuda
from emofactor.store.atomic import write_bytes
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError
from emofactor.util.fingerprint import fingerprint
from emofactor.util.resources import weights_folder

VERSION = 6  # of the graph


class Stored(NamedTuple):
    file: IO[bytes]
    start: int
    size: int
    dtype: str
    shape: list[int]


def graph_path(model: str, revision: str, depth: float) -> Path:
    precision = "float" if has_cuda() else "8bit"
    return weights_folder() / f"{Path(model).name}-{precision}-{fingerprint(VERSION, revision, float(depth))}.onnx"


def fetch(model: str = DEFAULT_MODEL, revision: str = DEFAULT_REVISION, depth: float = DEFAULT_DEPTH) -> Path:
    """The graph of a pinned model. Of all threads and processes that ask at once, one makes it."""
    if (path := graph_path(model, revision, depth)).exists():
        return path
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_bytes(path, _converted(model, revision, depth))
    except OSError as error:
        raise UserError(
            f"cannot make {path}: {error}; EMOFACTOR_WEIGHTS names another folder for the pretrained networks"
        ) from error
    return path


def _converted(model: str, revision: str, depth: float) -> bytes:
    from tqdm import tqdm

    from emofactor.features.whisper_graph import build

    config = configuration(model, revision)
    with weight_files(model, revision) as files:
        try:
            layers = max(1, round(depth * config["encoder_layers"]))
            stored = {name: tensor for file in files for name, tensor in _encoder_tensors(file, layers).items()}
            total = sum(tensor.size for tensor in stored.values())
            with tqdm(desc=f"Fetching the encoder {model}, once", total=total, unit="B", unit_scale=True) as bar:

                def weight(name: str) -> Array:
                    values = _read(stored[name])
                    bar.update(stored[name].size)
                    return values

                return build(weight, layers, config["encoder_attention_heads"], not has_cuda()).SerializeToString()
        except KeyError as error:
            raise UserError(f"the encoder '{model}' cannot be loaded: it lacks {error}") from error
        except ValueError as error:
            raise UserError(f"the encoder '{model}' cannot be loaded: its weights are damaged or cut short") from error


def _encoder_tensors(file: IO[bytes], layers: int) -> dict[str, Stored]:
    """From the header of a safetensors file. The format's own library cannot read a part of a remote file."""
    length = int.from_bytes(file.read(8), "little")
    if length > 10**8:  # the format's limit
        raise ValueError("not a safetensors header")
    tensors = {}
    for name, entry in json.loads(file.read(length)).items():
        match = re.fullmatch(r"(?:model\.)?encoder\.((?:conv|embed|layers\.(\d+)).*)", name)
        if match and int(match[2] or 0) < layers:
            start, end = entry["data_offsets"]
            tensors[match[1]] = Stored(file, 8 + length + start, end - start, entry["dtype"], entry["shape"])
    return tensors


def _read(tensor: Stored) -> Array:
    tensor.file.seek(tensor.start)
    content = tensor.file.read(tensor.size)
    if tensor.dtype == "BF16":  # the upper half of a float32
        return (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)
    return np.frombuffer(content, {"F16": "<f2", "F32": "<f4"}[tensor.dtype]).astype(np.float32).reshape(tensor.shape)
