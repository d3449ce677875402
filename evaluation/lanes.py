"""Eight floats in one SIMD value, for numba, which cannot vectorise a loop whose bounds change at every step.

LLVM maps the type onto whatever registers the processor has. `+` works lane by lane, and a plain
number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from ritornello.notation.compiling import compiled

WIDTH = 8

intrinsic: Any = extending.intrinsic  # its stubs keep the typing context among a call's arguments

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """The typing and the code of an intrinsic whose arguments are all lanes or numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        return emit(builder, *map(vector, arguments, signature.args))

    return lambda *kinds: (result(*kinds), generate)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, of a contiguous array of shape (any, WIDTH). The index is not checked."""
    return _LANES(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, likewise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.none(array, types.intp, _LANES), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A number in every lane."""
    return _operation(_LANES, lambda builder, number: number)(number)


@intrinsic
def if_above(typing: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(one > other, then, otherwise)`."""
    return _operation(
        _LANES,
        lambda builder, one, other, *choices: builder.select(builder.fcmp_ordered(">", one, other), *choices),
    )(one, other, then, otherwise)


@intrinsic
def any_above(typing: Any, one: Any, other: Any) -> Any:
    """`np.any(one > other)`."""

    def emit(builder: Any, one: Any, other: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", one, other), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _operation(types.boolean, emit)(one, other)


@intrinsic
def _add(typing: Any, one: Any, other: Any) -> Any:
    return _operation(_LANES, lambda builder, one, other: builder.fadd(one, other))(one, other)


@overload(operator.add, strict=False)
def _plus(one: Any, other: Any) -> Any:
    return (lambda one, other: _add(one, other)) if one == _LANES else None


@compiled()
def new_lanes(count: int) -> np.ndarray:
    """An uninitialised array of shape (count, WIDTH), each row on a cache line of its own."""
    block = np.empty((count + 1) * WIDTH)
    skip = np.intp(-np.intp(block.ctypes.data) % (8 * WIDTH)) // 8
    return block[skip : skip + count * WIDTH].reshape(count, WIDTH)
