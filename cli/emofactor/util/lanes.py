"""SIMD for kernels: LANES float32 values that are loaded, added, multiplied and stored as one.

numba vectorises only long, plain loops, and an FFT has none. LLVM turns these into the instructions of any processor.
numba keeps a kernel until its own file changes, so after an edit here, touch the files that import this one.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
VECTOR, FLOATS = ir.VectorType(ir.FloatType(), LANES), types.Array(types.float32, 1, "C", readonly=True)
ORDER = ir.VectorType(ir.IntType(32), LANES)  # of the lanes after a shuffle


class LanesType(types.Type):
    pass


Lanes = LanesType("Lanes")
register_model(LanesType)(partial(models.PrimitiveModel, be_type=VECTOR))

for _operator, _name in {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}.items():
    type_callable(_operator)(lambda context: lambda left, right: Lanes if left == right == Lanes else None)
    lower_builtin(_operator, Lanes, Lanes)(lambda _, builder, __, pair, name=_name: getattr(builder, name)(*pair))


def _address(context: Any, builder: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(FLOATS)(context, builder, array).data, [index])


@intrinsic
def repeated(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        first = builder.insert_element(VECTOR(ir.Undefined), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ORDER([0] * LANES))

    return Lanes(types.float32), build


@intrinsic
def columns(typing: Any, array: Any, start: Any, step: Any) -> Any:
    """A tuple of array[start + n :: step][:LANES] for n in range(LANES). It loads whole rows and transposes them."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first, step = _address(context, builder, *given[:2]), given[2]
        addresses = [builder.gep(first, [builder.mul(step, step.type(lane))]) for lane in range(LANES)]
        rows = [builder.load(builder.bitcast(address, VECTOR.as_pointer()), align=4) for address in addresses]
        bit = LANES
        while bit := bit // 2:  # a row's number and a lane's trade this bit
            masks = [[(n & ~bit | row & bit) + LANES * bool(n & bit) for n in range(LANES)] for row in range(LANES)]
            rows = [builder.shuffle_vector(rows[r & ~bit], rows[r | bit], ORDER(masks[r])) for r in range(LANES)]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(Lanes, LANES)(FLOATS, types.intp, types.intp), build


@intrinsic
def total(typing: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vector, half = given[0], LANES
        while half := half // 2:
            partners = ORDER([lane ^ half for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(Lanes), build


def _row(context: Any, builder: Any, array: Any, row: Any) -> Any:
    return builder.bitcast(_address(context, builder, array, builder.mul(row, row.type(LANES))), VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """array.reshape(-1, LANES)[row]"""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_row(context, builder, *given), align=4)

    return Lanes(FLOATS, types.intp), build


@intrinsic
def store(typing: Any, array: Any, row: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _row(context, builder, *given[:2]), align=4)

    return types.void(FLOATS.copy(readonly=False), types.intp, Lanes), build
