"""w2v-BERT 2.0 (Seamless Communication, 2023) as an ONNX graph. Its layers are conformers (Gulati et al., 2020)."""

from collections.abc import Callable

import numpy as np
from onnx import ModelProto

from emofactor.features.onnx_graph import RUNTIME, GraphBuilder
from emofactor.util.arrays import Array, Settings

NAME = "wav2vec2-bert"
LEAST_PEAK = 0.3  # swish's least value is -0.28


def build(weight: Callable[[str], Array], config: Settings, layers: int, quantised: bool) -> ModelProto:
    """mel (1, value, frame) -> the first layer's input and each layer's output, normalised: (1, frame, unit)."""
    if config["position_embeddings_type"] != "relative_key" or config["hidden_act"] != "swish":
        raise KeyError("relative keys and the swish activation")
    net = GraphBuilder(NAME, weight, quantised)
    units = config["hidden_size"]
    net.add_input("mel", [1, config["feature_projection_input_dim"], "frames"])
    frames = net.op("Transpose", "mel", perm=[0, 2, 1])
    frames = net.op("LayerNormalization", frames, *net.parameters("feature_projection.layer_norm"))
    hidden = net.linear(frames, *net.parameters("feature_projection.projection"), exact=True)
    net.add_normalised_output(hidden, units)
    distances = _distances(net, hidden, config)
    for index in range(layers):
        layer = f"encoder.layers.{index}"
        hidden = _half_feed_forward(net, hidden, f"{layer}.ffn1")
        hidden = _attention(net, hidden, f"{layer}.self_attn", config["num_attention_heads"], distances)
        hidden = _convolution(net, hidden, f"{layer}.conv_module")
        hidden = _half_feed_forward(net, hidden, f"{layer}.ffn2")
        hidden = net.op("LayerNormalization", hidden, *net.parameters(f"{layer}.final_layer_norm"))
        net.add_normalised_output(hidden, units)
    return net.model


def _distances(net: GraphBuilder, hidden: str, config: Settings) -> str:
    """(1, head, query, key): the number of the embedding for the distance between the two frames."""
    left = config["left_max_position_embeddings"]
    right = config["right_max_position_embeddings"]
    length = net.op("Squeeze", net.op("Shape", hidden, start=1, end=2))
    keys = net.op("Range", np.array(0), length, np.array(1))
    queries = net.op("Unsqueeze", keys, np.array([1]))
    clipped = net.op("Clip", net.op("Sub", keys, queries), np.array(-left), np.array(right))
    return net.op("Add", clipped, np.full((1, config["num_attention_heads"], 1, 1), left))


def _swish(net: GraphBuilder, frames: str) -> str:
    return net.op("QuickGelu", frames, alpha=1.0, domain=RUNTIME)


def _half_feed_forward(net: GraphBuilder, hidden: str, module: str) -> str:
    frames = net.op("LayerNormalization", hidden, *net.parameters(f"{module}_layer_norm"))
    wide = _swish(net, net.linear(frames, *net.parameters(f"{module}.intermediate_dense")))
    matrix, bias = net.parameters(f"{module}.output_dense")
    return net.op("Add", hidden, net.linear_by_frame(wide, matrix / 2, bias / 2, LEAST_PEAK))


def _attention(net: GraphBuilder, hidden: str, module: str, heads: int, distances: str) -> str:
    """Each query also meets an embedding of its distance to the key (Shaw et al., 2018)."""
    frames = net.op("LayerNormalization", hidden, *net.parameters(f"{module}_layer_norm"))
    queries, keys, values = (net.linear(frames, *net.parameters(f"{module}.linear_{part}")) for part in "qkv")

    embeddings = net.weight(f"{module}.distance_embedding.weight")  # (distance, unit of a head)
    head_units = embeddings.shape[1]
    by_head = net.op("Reshape", queries, np.array([1, -1, heads, head_units]))
    by_head = net.op("Transpose", by_head, perm=[0, 2, 1, 3])
    by_distance = net.op("MatMul", by_head, embeddings.T / np.float32(np.sqrt(head_units)))
    position_bias = net.op("GatherElements", by_distance, distances, axis=3)

    no_bias = no_padding = ""
    inputs = queries, keys, values, no_bias, no_padding, position_bias
    attended = net.op("MultiHeadAttention", *inputs, num_heads=heads, domain=RUNTIME)
    return net.op("Add", hidden, net.linear(attended, *net.parameters(f"{module}.linear_out")))


def _convolution(net: GraphBuilder, hidden: str, module: str) -> str:
    """A gated projection, a causal convolution of each unit over time, and another projection. None has a bias."""
    frames = net.op("LayerNormalization", hidden, *net.parameters(f"{module}.layer_norm"))
    value_matrix, gate_matrix = np.split(net.weight(f"{module}.pointwise_conv1.weight")[:, :, 0], 2)
    no_bias = np.zeros(len(value_matrix), np.float32)
    gates = net.op("Sigmoid", net.linear(frames, gate_matrix, no_bias))
    gated = net.op("Mul", net.linear(frames, value_matrix, no_bias), gates)

    # As an image of one row, since onnxruntime's fast kernels are for two dimensions.
    kernel = net.weight(f"{module}.depthwise_conv.weight")  # (unit, 1, tap)
    image = net.op("Transpose", net.op("Unsqueeze", gated, np.array([1])), perm=[0, 3, 1, 2])
    image = net.op("Conv", image, kernel[:, :, None], group=len(kernel), pads=[0, kernel.shape[2] - 1, 0, 0])
    filtered = net.op("Squeeze", net.op("Transpose", image, perm=[0, 2, 3, 1]), np.array([1]))

    filtered = net.op("LayerNormalization", filtered, *net.parameters(f"{module}.depthwise_layer_norm"))
    matrix = net.weight(f"{module}.pointwise_conv2.weight")[:, :, 0]
    return net.op("Add", hidden, net.linear_by_frame(_swish(net, filtered), matrix, no_bias, LEAST_PEAK))
