"""A converted encoder: made once from its safetensors, and kept in the weights folder."""

import logging
import re
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from emofactor.features.encoder_source import LARGE, SMALL, Pinned, configuration, converted_path, layers_at
from emofactor.store.weights import checked_weights
from emofactor.util.errors import UserError
from emofactor.util.networks import has_cuda

VERSION = 6  # of the graphs. Raise it, and renew their digests, when a conversion changes

log = logging.getLogger(__name__)


class Family(NamedTuple):
    graph_module: str  # its `build` makes the graph
    layer_count: str  # the name of that setting in config.json
    tensors: re.Pattern[str]  # matches those that the graph may need


class Digests(NamedTuple):
    tensors: str = ""  # those that are downloaded
    quantised_graph: str = ""
    float_graph: str = ""


FAMILIES = {
    "whisper": Family(
        graph_module="emofactor.features.whisper_graph",
        layer_count="encoder_layers",
        tensors=re.compile(r"(?:model\.)?encoder\.(?P<name>(?:conv|embed|layers\.(?P<layer>\d+)).*)"),
    ),
    "wav2vec2-bert": Family(
        graph_module="emofactor.features.w2v_bert_graph",
        layer_count="num_hidden_layers",
        tensors=re.compile(r"(?:wav2vec2_bert\.)?(?P<name>(?:feature_projection|encoder\.layers\.(?P<layer>\d+)).*)"),
    ),
}
KNOWN_DIGESTS = {
    SMALL: Digests("42f833549b7ed473a0bd", "9b060473abc2506526ebe599de041554", "386eec6e8019cb7c4655d05013bcb106"),
    LARGE: Digests("041d0057fcab43af5ddb", "9a14a904dbdc537f0b7c70d5bab05412", "25c46b7becdcae9369649786a9ea6a2d"),
}


def graph_path(encoder: Pinned, quantised: bool = True) -> Path:
    return converted_path(encoder, VERSION, quantised)


def is_convertible(encoder: Pinned) -> bool:
    """Whether it runs on onnxruntime. One that is converted already needs no network to tell."""
    is_converted = graph_path(encoder).exists() or graph_path(encoder, quantised=False).exists()
    return is_converted or configuration(encoder.model, encoder.revision)["model_type"] in FAMILIES


def runs_on_gpu(encoder: Pinned) -> bool:
    """A GPU needs the float graph. Where only the 8-bit one was brought, that is used, so that no network is needed."""
    if not has_cuda():
        return False
    if graph_path(encoder).exists() and not graph_path(encoder, quantised=False).exists():
        log.warning(
            "%s runs on the CPU, because only its 8-bit file is here. For the GPU, bring its other file with"
            " 'emofactor fetch --gpu', or remove %s",
            encoder.model,
            graph_path(encoder),
        )
        return False
    return True


def fetch(encoder: Pinned = SMALL, quantised: bool = True) -> Path:
    """Its checked graph: in 8 bits for a CPU, or in floats for a GPU."""
    digests = KNOWN_DIGESTS.get(encoder, Digests())
    graph_digest = digests.quantised_graph if quantised else digests.float_graph
    convert = partial(_convert, encoder, quantised, digests.tensors)
    return checked_weights(graph_path(encoder, quantised), convert, graph_digest)


def _convert(encoder: Pinned, quantised: bool, tensors_digest: str) -> bytes:
    from emofactor.features.tensor_files import open_tensors

    config = configuration(encoder.model, encoder.revision)
    family = FAMILIES[config["model_type"]]
    if family.layer_count not in config:
        raise UserError(f"the encoder '{encoder.model}' cannot be loaded: it lacks '{family.layer_count}'")
    layers = layers_at(encoder.depth, config[family.layer_count])
    rename = partial(_name_in_encoder, family, layers)
    with open_tensors(encoder.model, encoder.revision, rename, tensors_digest) as weight:
        graph = import_module(family.graph_module).build(weight, config, layers, quantised=quantised)
    return graph.SerializeToString()


def _name_in_encoder(family: Family, layers: int, stored_name: str) -> str | None:
    """None for a decoder's tensors, and for those of layers that are not run."""
    match = family.tensors.fullmatch(stored_name)
    if match and int(match["layer"] or 0) < layers:
        return match["name"]
    return None
