"""What the kernels need and numba lacks: pointers, atomic counters, and dot products that stay in registers.

The code is LLVM's portable vector form, which it maps onto the processor at hand.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen

_CHOSEN_FEATURES = vars(config)["CPU_FEATURES"]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
_IS_WIDE = "+avx512bw" in _FEATURES  # twice as many registers, twice as long
PANEL = 32
"""A matrix is stored in panels of this many outputs: as [input][output] for float32, and for int8 as
[pair of inputs][output][2], so that one instruction multiplies and adds a pair."""
TILE = 4 if _IS_WIDE else 2
"""The vectors that can share one pass over a panel."""

intrinsic: Any = extending.intrinsic  # its stubs keep the typing context among a call's arguments
_I16, _I32, _I64, _F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_LANES = 16 if _IS_WIDE else 8


@intrinsic
def at(typing: Any, memory: Any, index: Any) -> Any:
    """A pointer to an element of a contiguous array, counted flat, or further on from a pointer. Unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(memory.dtype)(memory, types.intp), generate


@intrinsic
def is_whole(typing: Any, pointer: Any) -> Any:
    """Whether a pointer is to integers; a constant in the compiled code."""
    return types.intp(pointer), lambda context, *_: context.get_constant(
        types.intp, int(isinstance(pointer.dtype, types.Integer))
    )


@intrinsic
def fetch_add(typing: Any, pointer: Any, amount: Any) -> Any:
    """Add atomically, and return what was there."""
    return types.int64(pointer, types.int64), lambda _, builder, __, arguments: builder.atomic_rmw(
        "add", *arguments, "seq_cst"
    )


@intrinsic
def observe(typing: Any, pointer: Any) -> Any:
    """Read what another thread has added, and all that it wrote before."""
    return types.int64(pointer), lambda _, builder, __, arguments: builder.load_atomic(
        arguments[0], "acquire", 8, typ=_I64
    )


@intrinsic
def power_of_two(typing: Any, exponent: Any) -> Any:
    """For a float32 that is a whole number from -126 to 127."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.fptosi(arguments[0], _I32), _I32(127))
        return builder.bitcast(builder.shl(biased, _I32(23)), _F32)

    return types.float32(types.float32), generate


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    """`max` of two float32, in the form in which LLVM finds a loop's maximum several at a time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(
            builder.fcmp_ordered(">", *arguments, flags=["fast"]), *arguments, flags=["fast"]
        )

    return types.float32(types.float32, types.float32), generate


def _vector_at(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, _LANES)(None), number, _I32(0))
    return _shuffle(builder, first, [0] * _LANES)


def _add_pairs(builder: Any, total: Any, weights: Any, pair: Any) -> Any:
    wide = ir.VectorType(_I32, 2 * _LANES)
    pairs = builder.bitcast(_spread(builder, pair), ir.VectorType(_I16, 2 * _LANES))
    products = builder.mul(builder.sext(weights, wide), builder.sext(pairs, wide))
    halves = (_shuffle(builder, products, range(first, 2 * _LANES, 2)) for first in (0, 1))
    return builder.add(total, builder.add(*halves))


def _add_products(builder: Any, total: Any, weights: Any, number: Any) -> Any:
    fused = ("contract",)
    return builder.fadd(total, builder.fmul(weights, _spread(builder, number), flags=fused), flags=fused)


def _dot_products(vectors: int) -> Any:
    @intrinsic
    def dots(
        typing: Any, panel: Any, inputs: Any, stride: Any, length: Any, sums: Any, soon: Any, pace: Any
    ) -> Any:
        """sums[v * PANEL + n] = the product of output n of `panel` with the vector at inputs[v * stride].

        int8 weights take int16 inputs, and an even `length`. Meanwhile memory is fetched from `soon` on,
        `pace` elements for each input. That is only a hint, so it may point anywhere.
        """
        is_int = isinstance(panel.dtype, types.Integer)
        group, number, add = (2, _I32, _add_pairs) if is_int else (1, _F32, _add_products)
        stored = ir.VectorType(ir.IntType(8) if is_int else _F32, group * _LANES)
        total, floats = ir.VectorType(number, _LANES), ir.VectorType(_F32, _LANES)
        columns = range(0, PANEL, _LANES)
        # Sums that take turns need not wait for each other. Only whole numbers add up alike in any order.
        turns = TILE // vectors if is_int and _IS_WIDE else 1

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            panel, inputs, stride, length, sums, soon, pace = arguments
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
            fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            totals = {
                (row, column): [cgutils.alloca_once_value(builder, total(None)) for _ in range(turns)]
                for row in range(vectors)
                for column in columns
            }
            with cgutils.for_range_slice(builder, _I64(0), length, _I64(group)) as (step, _):
                wanted = _vector_at(builder, soon, builder.mul(step, pace), ir.IntType(8))
                builder.call(fetch, [wanted, _I32(0), _I32(2), _I32(1)])  # to read, into the second cache
                places = (builder.add(builder.mul(stride, _I64(row)), step) for row in range(vectors))
                factors = [
                    builder.load(_vector_at(builder, inputs, place, number), align=2, typ=number)
                    for place in places
                ]
                for column in columns:
                    place = builder.add(builder.mul(step, _I64(PANEL)), _I64(group * column))
                    weights = builder.load(_vector_at(builder, panel, place, stored), align=1, typ=stored)
                    for row, factor in enumerate(factors):
                        first, *waiting = map(builder.load, totals[row, column])
                        waiting.append(add(builder, first, weights, factor))
                        for value, place in zip(waiting, totals[row, column], strict=True):
                            builder.store(value, place)
            for (row, column), held in totals.items():
                result = reduce(builder.add, map(builder.load, held))
                result = builder.sitofp(result, floats) if is_int else result
                builder.store(result, _vector_at(builder, sums, _I64(row * PANEL + column), floats), align=4)

        return types.none(panel, inputs, types.intp, types.intp, sums, soon, types.intp), generate

    return dots


dot_one, dot_tile = _dot_products(1), _dot_products(TILE)
