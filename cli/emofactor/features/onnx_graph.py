"""Building an encoder's ONNX graph node by node, with its matrix products in 8 bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from emofactor.util.arrays import Array

RUNTIME = "com.microsoft"  # the domain of onnxruntime's own operators


def quantise(matrix: Array) -> tuple[Array, Array]:
    """(input, output) -> signed 8-bit values, and a scale for each output.

    Without VNNI, x86 adds the products of inputs 2k and 2k + 1 in 16 bits, which can overflow. Inputs reach 255, so the
    scale keeps the sum of each such pair of weights within 128. All processors then give the same result.
    """
    largest_weight = np.abs(matrix).max(axis=0)
    largest_pair = np.abs(matrix[::2] + matrix[1::2]).max(axis=0)
    scale = np.maximum(largest_weight, largest_pair) / 127  # not 128: rounding adds up to 1 to a pair
    scale = np.maximum(scale, np.finfo(np.float32).tiny)
    return np.rint(matrix / scale).astype(np.int8), scale


class GraphBuilder:
    """Values in the graph are passed around by their names. `weight` reads a pretrained tensor."""

    def __init__(self, name: str, weight: Callable[[str], Array], quantised: bool) -> None:
        self.weight = weight
        self.quantised = quantised
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
        )
        self.graph = self.model.graph

    def add_input(self, name: str, shape: list[int | str | None]) -> None:
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def add_normalised_output(self, hidden: str, units: int) -> None:
        """(1, frame, unit), with zero mean and unit variance in each frame."""
        name = self.op("LayerNormalization", hidden, np.ones(units, np.float32))
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, units]))

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Adds a node, and returns the name of its output. Arrays become constants."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{kind}{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, values: Array) -> str:
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def parameters(self, name: str) -> tuple[Array, Array]:
        """A module's weight and bias."""
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def linear(self, frames: str, matrix: Array, bias: Array, exact: bool = False) -> str:
        """`matrix` is (output, input), as torch stores it. An `exact` product keeps its 32 bits."""
        if self.quantised and not exact:
            values, scale = quantise(matrix.T)
            no_zero_point = ""
            return self.op("DynamicQuantizeMatMul", frames, values, scale, no_zero_point, bias, domain=RUNTIME)
        return self.op("Add", self.op("MatMul", frames, matrix.T), bias)

    def linear_by_frame(self, frames: str, matrix: Array, bias: Array, least_peak: float) -> str:
        """`linear` after an activation, where a few frames hold huge values.

        Each frame is divided by its own peak, so that the quiet ones keep their precision in 8 bits. `least_peak` must
        exceed the size of the activation's most negative value.
        """
        peak = self.op("Max", self.op("ReduceMax", frames, axes=[-1]), np.array(least_peak, np.float32))
        scaled = self.op("Mul", frames, self.op("Reciprocal", peak))
        product = self.linear(scaled, matrix, np.zeros_like(bias))
        return self.op("Add", self.op("Mul", product, peak), bias)
