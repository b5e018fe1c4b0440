"""Whisper's encoder as an ONNX graph."""

from collections.abc import Callable

import numpy as np
from onnx import ModelProto

from emofactor.features.onnx_graph import RUNTIME, GraphBuilder
from emofactor.features.twin_neurons import FeedForward, merged
from emofactor.util.arrays import Array, Settings

LEAST_PEAK = 0.2  # GELU's least value is -0.17
TO_THE_END = 2**31


def build(weight: Callable[[str], Array], config: Settings, layers: int, quantised: bool) -> ModelProto:
    """mel (1, band, frame) -> the first layer's input and each layer's output, normalised: (1, frame / 2, unit)."""
    net = GraphBuilder("whisper", weight, quantised)
    kernel, bias = net.parameters("conv1")
    units, bands, _ = kernel.shape
    heads = config["encoder_attention_heads"]
    net.add_input("mel", [1, bands, "frames"])
    frames = net.op("Gelu", net.op("Conv", "mel", kernel, bias, pads=[1, 1]), domain=RUNTIME)
    frames = net.op("Gelu", _strided_convolution(net, frames), domain=RUNTIME)
    length = net.op("Shape", frames, start=1, end=2)
    positions = net.op("Slice", weight("embed_positions.weight"), np.zeros(1, np.int64), length)
    hidden = net.op("Add", frames, positions)
    net.add_normalised_output(hidden, units)
    for index in range(layers):
        # The first layer's attention keeps 32 bits for its values, as their error would pass through all other layers.
        hidden = _attention(net, hidden, f"layers.{index}", heads, exact_values=index == 0)
        hidden = _feed_forward(net, hidden, f"layers.{index}")
        net.add_normalised_output(hidden, units)
    return net.model


def _strided_convolution(net: GraphBuilder, frames: str) -> str:
    """The second convolution, as a matrix product of every other frame and its two neighbours. That can have 8 bits."""
    kernel, bias = net.parameters("conv2")
    by_frame = net.op("Transpose", frames, perm=[0, 2, 1])
    padded = net.op("Pad", by_frame, np.array([0, 1, 0, 0, 1, 0]))  # one frame at each end
    axis = np.array([1])
    stride = np.array([2])
    taps = [
        net.op("Slice", padded, np.array([start]), np.array([end]), axis, stride)
        for start, end in [(0, -2), (1, -1), (2, TO_THE_END)]
    ]
    matrix = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
    return net.linear_by_frame(net.op("Concat", *taps, axis=2), matrix, bias, LEAST_PEAK)


def _attention(net: GraphBuilder, hidden: str, layer: str, heads: int, exact_values: bool) -> str:
    frames = net.op("LayerNormalization", hidden, *net.parameters(f"{layer}.self_attn_layer_norm"))
    queries = net.linear(frames, *net.parameters(f"{layer}.self_attn.q_proj"))
    key_matrix = net.weight(f"{layer}.self_attn.k_proj.weight")  # the keys have no bias
    keys = net.linear(frames, key_matrix, np.zeros_like(key_matrix[0]))
    values = net.linear(frames, *net.parameters(f"{layer}.self_attn.v_proj"), exact=exact_values)
    attended = net.op("MultiHeadAttention", queries, keys, values, num_heads=heads, domain=RUNTIME)
    projected = net.linear(attended, *net.parameters(f"{layer}.self_attn.out_proj"), exact=exact_values)
    return net.op("Add", hidden, projected)


def _feed_forward(net: GraphBuilder, hidden: str, layer: str) -> str:
    frames = net.op("LayerNormalization", hidden, *net.parameters(f"{layer}.final_layer_norm"))
    inward, inner_bias = net.parameters(f"{layer}.fc1")
    outward, outer_bias = net.parameters(f"{layer}.fc2")
    neurons = FeedForward(inward, inner_bias, outward)
    if net.quantised:
        neurons = merged(neurons)
    wide = net.op("Gelu", net.linear(frames, neurons.inward, neurons.bias), domain=RUNTIME)
    return net.op("Add", hidden, net.linear_by_frame(wide, neurons.outward, outer_bias, LEAST_PEAK))
