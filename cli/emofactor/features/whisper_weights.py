"""Whisper's converted encoder: made once from its safetensors, and kept in the weights folder."""

import re
from functools import partial
from pathlib import Path

from emofactor.features.encoder_source import (
    DEFAULT_DEPTH,
    DEFAULT_MODEL,
    DEFAULT_REVISION,
    configuration,
    converted_path,
    layers_at,
)
from emofactor.store.weights import checked_weights
from emofactor.util.errors import UserError
from emofactor.util.networks import has_cuda

VERSION = 6  # of the graph. Raise it, and renew the two graphs' digests, when the conversion changes
# Digests of the default model: of the tensors that are downloaded, and of the graphs that are made from them.
TENSORS_DIGEST = "42f833549b7ed473a0bd"
QUANTISED_DIGEST = "9b060473abc2506526ebe599de041554"
FLOAT_DIGEST = "386eec6e8019cb7c4655d05013bcb106"
ENCODER_TENSOR = re.compile(r"(?:model\.)?encoder\.(?P<name>(?:conv|embed|layers\.(?P<layer>\d+)).*)")


def graph_path(model: str, revision: str, depth: float) -> Path:
    return converted_path(model, revision, depth, VERSION, quantised=not has_cuda())


def fetch(model: str = DEFAULT_MODEL, revision: str = DEFAULT_REVISION, depth: float = DEFAULT_DEPTH) -> Path:
    """The checked graph of a pinned model."""
    graph_digest = ""
    tensors_digest = ""
    if (model, revision, depth) == (DEFAULT_MODEL, DEFAULT_REVISION, DEFAULT_DEPTH):
        graph_digest = FLOAT_DIGEST if has_cuda() else QUANTISED_DIGEST
        tensors_digest = TENSORS_DIGEST
    convert = partial(_convert, model, revision, depth, tensors_digest)
    return checked_weights(graph_path(model, revision, depth), convert, graph_digest)


def _convert(model: str, revision: str, depth: float, tensors_digest: str) -> bytes:
    from emofactor.features.tensor_files import open_tensors
    from emofactor.features.whisper_graph import build

    config = configuration(model, revision)
    try:
        layers = layers_at(depth, config["encoder_layers"])
        heads = config["encoder_attention_heads"]
    except KeyError as error:
        raise UserError(f"the encoder '{model}' cannot be loaded: it lacks {error}") from error
    with open_tensors(model, revision, partial(_name_in_encoder, layers), tensors_digest) as weight:
        graph = build(weight, layers, heads, quantised=not has_cuda())
    return graph.SerializeToString()


def _name_in_encoder(layers: int, stored_name: str) -> str | None:
    """None for the decoder's tensors, and for those of layers that are not run."""
    match = ENCODER_TENSOR.fullmatch(stored_name)
    if match and int(match["layer"] or 0) < layers:
        return match["name"]
    return None
