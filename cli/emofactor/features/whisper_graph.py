"""Whisper's encoder as an ONNX graph, with its matrix products in 8 bits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from emofactor.features.twin_neurons import merged
from emofactor.util.arrays import Array

RUNTIME = "com.microsoft"
LEAST_PEAK = np.array(0.2, np.float32)  # GELU's least value is -0.17


def quantise(matrix: Array) -> tuple[Array, Array]:
    """(input, output) -> signed 8-bit values, and a scale for each output.

    Without VNNI, x86 adds the products of inputs 2k and 2k + 1 in 16 bits, which saturate. Inputs reach 255, so the
    scale keeps the sum of each such pair of weights within 128: no processor then differs from another.
    """
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(matrix[::2] + matrix[1::2]).max(axis=0))
    scale = np.maximum(largest / 127, np.finfo(np.float32).tiny)  # rounding adds at most 1 to a pair
    return np.rint(matrix / scale).astype(np.int8), scale


class _Graph:
    def __init__(self, weight: Callable[[str], Array], quantised: bool) -> None:
        self.weight, self.quantised = weight, quantised
        self.model = helper.make_model(
            helper.make_graph([], "whisper", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
        )
        self.graph = self.model.graph

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Adds a node, and returns the name of its output. Arrays become constants."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{kind}{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, values: Array) -> str:
        self.graph.initializer.append(numpy_helper.from_array(values, name := f"w{len(self.graph.initializer)}"))
        return name

    def parameters(self, name: str) -> tuple[Array, Array]:
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def linear(self, frames: str, matrix: Array, bias: Array, exact: bool = False) -> str:
        if self.quantised and not exact:
            return self.op("DynamicQuantizeMatMul", frames, *quantise(matrix.T), "", bias, domain=RUNTIME)
        return self.op("Add", self.op("MatMul", frames, matrix.T), bias)

    def linear_by_frame(self, frames: str, matrix: Array, bias: Array) -> str:
        """After GELU a few frames hold huge values. Each frame gets its own scale, so that they drown no other."""
        peak = self.op("Max", self.op("ReduceMax", frames, axes=[-1]), LEAST_PEAK)
        product = self.linear(self.op("Mul", frames, self.op("Reciprocal", peak)), matrix, np.zeros_like(bias))
        return self.op("Add", self.op("Mul", product, peak), bias)

    def layer(self, hidden: str, name: str, heads: int, exact_values: bool) -> str:
        project = partial(self.linear, exact=exact_values)
        frames = self.op("LayerNormalization", hidden, *self.parameters(f"{name}.self_attn_layer_norm"))
        keys = self.weight(f"{name}.self_attn.k_proj.weight")
        attended = self.op(
            "MultiHeadAttention",
            self.linear(frames, *self.parameters(f"{name}.self_attn.q_proj")),
            self.linear(frames, keys, np.zeros_like(keys[0])),
            project(frames, *self.parameters(f"{name}.self_attn.v_proj")),
            num_heads=heads,
            domain=RUNTIME,
        )
        hidden = self.op("Add", hidden, project(attended, *self.parameters(f"{name}.self_attn.out_proj")))
        frames = self.op("LayerNormalization", hidden, *self.parameters(f"{name}.final_layer_norm"))
        (inward, inner_bias), (outward, bias) = self.parameters(f"{name}.fc1"), self.parameters(f"{name}.fc2")
        if self.quantised:
            inward, inner_bias, outward = merged(inward, inner_bias, outward)
        wide = self.op("Gelu", self.linear(frames, inward, inner_bias), domain=RUNTIME)
        return self.op("Add", hidden, self.linear_by_frame(wide, outward, bias))


def build(weight: Callable[[str], Array], layers: int, heads: int, quantised: bool) -> ModelProto:
    """mel (1, band, frame) -> the first layer's input and each layer's output, normalised: (1, frame / 2, unit)."""
    net = _Graph(weight, quantised)
    kernel, bias = net.parameters("conv1")
    units, bands, _ = kernel.shape
    net.graph.input.append(helper.make_tensor_value_info("mel", TensorProto.FLOAT, [1, bands, "frames"]))
    frames = net.op("Gelu", net.op("Conv", "mel", kernel, bias, pads=[1, 1]), domain=RUNTIME)
    # The second convolution has a stride of 2. As a product of each frame and its two neighbours, it can have 8 bits.
    kernel, bias = net.parameters("conv2")
    padded = net.op("Pad", net.op("Transpose", frames, perm=[0, 2, 1]), np.array([0, 1, 0, 0, 1, 0]))
    taps = [net.op("Slice", padded, *np.array([[tap], [tap - 2 or 2**31], [1], [2]])) for tap in range(3)]
    stacked = net.linear_by_frame(net.op("Concat", *taps, axis=2), kernel.transpose(0, 2, 1).reshape(units, -1), bias)
    frames = net.op("Gelu", stacked, domain=RUNTIME)
    length = net.op("Shape", frames, start=1, end=2)
    hidden = net.op("Add", frames, net.op("Slice", weight("embed_positions.weight"), np.zeros(1, np.int64), length))
    for index in range(layers + 1):
        output = net.op("LayerNormalization", hidden, np.ones(units, np.float32))
        net.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None, units]))
        if index < layers:
            # The error of the first layer's attended values would pass through all others.
            hidden = net.layer(hidden, f"layers.{index}", heads, exact_values=index == 0)
    return net.model
