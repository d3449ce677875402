"""Runs a program over a batch of tokens, each with its own sequence and position.

One source serves both precisions. With int8 matrices, a vector is rounded to int16 before it is multiplied, and
keys and values are remembered as int8. A token's result does not depend on the batch or on the threads.
"""

from typing import Any

import numpy as np
from numba import njit

from ritornello.generation.fast import program as p
from ritornello.generation.fast.intrinsics import (
    PANEL,
    TILE,
    at,
    dot_one,
    dot_tile,
    fetch_add,
    is_whole,
    larger,
    observe,
    power_of_two,
)
from ritornello.notation.compiling import compiled

ID, POSITION, SEQUENCE = range(3)
"""A token as a row of integers."""

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# A part that is not inlined is optimised twice, and `fastmath` lets its two copies round differently. The process
# that compiles would call one, and a process that reads the cache the other: one seed would give two pieces.
_part: Any = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)  # type: ignore[call-overload]
f: Any = np.float32


@_part
def _exp(x: float) -> float:
    """For x <= 0, to a relative 2e-7."""
    y = max(x * f(1.442695041), f(-100))
    whole = np.rint(y)
    r = (y - whole) * f(0.693147181)
    series = f(1 / 6) + r * (f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720)))
    return (f(1) + r * (f(1) + r * (f(0.5) + r * series))) * power_of_two(whole)


@_part
def _gelu(x: float) -> float:
    """By formula 7.1.26 of Abramowitz and Stegun."""
    t = f(1) / (f(1) + f(0.3275911 * 0.5**0.5) * abs(x))
    series = f(-0.284496736) + t * (f(1.421413741) + t * (f(-1.453152027) + t * f(1.061405429)))
    tail = f(0.5) * t * (f(0.254829592) + t * series) * _exp(f(-0.5) * x * x)
    return max(x, f(0)) - abs(x) * tail


@_part
def _factor(x: Any, size: int, rounded: Any, most: float) -> float:
    """What to multiply `x` by, to fit `rounded` and so that no sum of its products with int8 can overflow."""
    if not is_whole(rounded):
        return f(1)
    largest, total = f(1e-30), f(1e-30)
    for i in range(size):
        largest = larger(largest, abs(x[i]))
        total += abs(x[i])
    return min(f(most) / largest, f(1.6e7) / total)


@_part
def _round(x: Any, size: int, rounded: Any) -> float:
    """Make `x` ready to multiply a matrix with. Returns the scale that undoes it."""
    factor = _factor(x, size, rounded, 32000)
    for i in range(size):
        rounded[i] = np.int32(np.rint(x[i] * factor)) if is_whole(rounded) else x[i]
    if size % 2:
        rounded[size] = 0
    return f(1) / factor


@_part
def _each(row: Any, work: Any, numbers: Any, token: Any) -> None:
    kind, size = row[p.KIND], row[p.SIZE]
    out, x, y = at(work, row[p.OUT]), at(work, row[p.FIRST]), at(work, row[p.SECOND])
    if kind <= p.BY_POSITION:
        entry = at(numbers, size * token[ID if kind == p.BY_ID else POSITION])
        for i in range(size):
            out[i] = entry[i]
    elif kind == p.NORM:
        mean = variance = f(0)
        for i in range(size):
            mean += x[i]
        mean /= f(size)
        for i in range(size):
            variance += (x[i] - mean) * (x[i] - mean)
        factor = f(1) / np.sqrt(variance / f(size) + numbers[0])
        for i in range(size):
            out[i] = (x[i] - mean) * factor * numbers[1 + i] + numbers[1 + size + i]
    elif kind == p.ADD:
        for i in range(size):
            out[i] = x[i] + y[i]
    elif kind == p.MULTIPLY:
        for i in range(size):
            out[i] = x[i] * y[i]
    elif kind == p.AFFINE:
        factor, term = numbers[0], numbers[1]
        for i in range(size):
            out[i] = x[i] * factor + term
    elif kind == p.RELU:
        for i in range(size):
            out[i] = max(x[i], f(0))
    elif kind == p.GELU:
        for i in range(size):
            out[i] = _gelu(x[i])
    elif kind == p.TANH:
        for i in range(size):
            power = _exp(f(-2) * abs(x[i]))
            out[i] = np.copysign((f(1) - power) / (f(1) + power), x[i])


@_part
def _finish(sums: Any, scale: float, scales: Any, bias: Any, out: Any) -> None:
    for i in range(PANEL):
        out[i] = sums[i] * scale * scales[i] + bias[i]


@_part
def _remember(x: Any, size: int, panels: Any, length: int, slot: int, is_key: bool) -> float:
    """Store a key as output `slot` of a matrix of `length` inputs, or a value as its input `slot`."""
    factor, paired = _factor(x, size, panels, 127), is_whole(panels)
    for i in range(size):
        n, k = (slot, i) if is_key else (i, slot)
        place = n // PANEL * PANEL * length + (k & ~paired) * PANEL + (n % PANEL << paired) + (k & paired)
        panels[place] = np.int32(np.rint(x[i] * factor)) if paired else x[i]
    return f(1) / factor


@_part
def _products(panels: Any, length: int, outputs: int, vector: Any, used: int, sums: Any) -> None:
    for first in range(0, outputs, PANEL):
        panel = at(panels, first * length)
        dot_one(panel, vector, 0, used, at(sums, first), at(panel, PANEL * length), PANEL)


@_part
def _attend(
    row: Any,
    work: Any,
    numbers: Any,
    matrices: Any,
    position: int,
    context: int,
    keys: Any,
    scales: Any,
    vector: Any,
    scores: Any,
) -> None:
    """One head of one token. Keys and values are kept in a ring of `context` slots."""
    size = row[p.SIZE] // row[p.HEADS]
    length, room = size + -size % PANEL, context + -context % PANEL
    slot, seen = position % context, min(position + 1, context)
    values, value_scales, sums = at(keys, room * length), at(scales, room), at(scores, room)
    scales[slot] = _remember(at(work, row[p.SECOND]), size, keys, length, slot, True)
    value_scales[slot] = _remember(at(work, row[p.THIRD]), size, values, room, slot, False)

    scale = _round(at(work, row[p.FIRST]), size, vector) * numbers[0]
    _products(keys, length, seen, vector, size, scores)
    for i in range(seen):
        scores[i] *= scales[i]
    if row[p.MATRIX] >= 0:  # the terms of the distances, the last of which is 0
        first = (context - seen) // PANEL * PANEL
        _products(
            at(matrices, row[p.MATRIX] + first * length),
            length,
            context - first,
            vector,
            size,
            at(sums, first),
        )
        for start, stop, shift in ((0, slot + 1, context - 1 - slot), (slot + 1, seen, -1 - slot)):
            for i in range(start, stop):
                scores[i] += sums[i + shift] * numbers[1 + i + shift]

    highest, total = f(-3e38), f(0)
    for i in range(seen):
        highest = larger(highest, scores[i] * scale)
    for i in range(seen):
        weight = _exp(min(scores[i] * scale - highest, f(0)))
        total += weight
        scores[i] = weight * value_scales[i]
    scale = _round(scores, seen, vector) / total
    _products(values, room, size, vector, seen, sums)
    out = at(work, row[p.OUT])
    for i in range(size):
        out[i] = sums[i] * scale


@compiled(nogil=True, **_OPTIONS)
def run(
    table: np.ndarray,
    numbers: np.ndarray,
    matrices: np.ndarray,
    context: int,
    memory: np.ndarray,
    memory_scales: np.ndarray,
    work: np.ndarray,
    rounded: np.ndarray,
    round_scales: np.ndarray,
    scratch: np.ndarray,
    scratch_rounded: np.ndarray,
    tokens: np.ndarray,
    parts: int,
    counters: np.ndarray,
) -> None:
    """Any number of threads may call this together. Each takes the next part of the next operation.

    Args:
        memory, memory_scales: Keys and values, as (sequences, heads of all layers, ...).
        work, rounded, round_scales: A row for each token.
        scratch, scratch_rounded: A row for each part.
        tokens: Those of one sequence are in order.
        counters: Zeros. They count the parts that were taken, and those that are done.
    """
    count, taken, done = len(tokens), at(counters, 0), at(counters, len(counters) - 1)
    width, stride = work.shape[1], rounded.shape[1]
    pace = -(-PANEL // -(-count // TILE))
    start = stop = stage = 0
    while True:
        wanted, part = divmod(fetch_add(taken, 1), parts)
        while stage <= wanted and start < len(table):  # operations on single tokens run as one stage
            start, stop, stage = stop, stop + 1, stage + 1
            while stop < len(table) and max(table[start, p.KIND], table[stop, p.KIND]) < p.LINEAR:
                stop += 1
        while observe(done) < (stage - 1) * parts:
            pass
        if start >= len(table):
            return
        row, sums = at(table, start * table.shape[1]), at(scratch, part * scratch.shape[1])
        own = at(numbers, row[p.NUMBERS])
        if row[p.KIND] == p.LINEAR:
            panels, length = -(-row[p.SIZE] // PANEL), row[p.LENGTH] + -row[p.LENGTH] % PANEL
            for first in range(part * panels // parts * PANEL, (part + 1) * panels // parts * PANEL, PANEL):
                panel = at(matrices, row[p.MATRIX] + first * length)
                for token in range(0, count, TILE):  # each tile fetches its share of the next panel
                    soon = at(panel, (PANEL + token // TILE * pace) * length)
                    if token + 1 < count:
                        dot_tile(panel, at(rounded, token * stride), stride, row[p.LENGTH], sums, soon, pace)
                    else:
                        dot_one(panel, at(rounded, token * stride), stride, row[p.LENGTH], sums, soon, pace)
                    for one in range(token, min(token + TILE, count)):
                        out, scales = (
                            at(work, one * width + row[p.OUT] + first),
                            at(own, panels * PANEL + first),
                        )
                        _finish(
                            at(sums, (one - token) * PANEL), round_scales[one], scales, at(own, first), out
                        )
        elif row[p.KIND] == p.ATTEND:
            for head in range(row[p.HEADS]):
                for token in range(count):
                    if (head + tokens[token, SEQUENCE]) % parts == part:
                        index = tokens[token, SEQUENCE] * memory.shape[1] + row[p.MEMORY] + head
                        _attend(
                            row,
                            at(work, token * width + head * (row[p.SIZE] // row[p.HEADS])),
                            own,
                            at(matrices, 0),
                            tokens[token, POSITION],
                            context,
                            at(memory, index * memory.shape[2]),
                            at(memory_scales, index * memory_scales.shape[2]),
                            at(scratch_rounded, part * scratch_rounded.shape[1]),
                            sums,
                        )
        else:
            for token in range(part * count // parts, (part + 1) * count // parts):
                for index in range(start, stop):
                    row, vectors = at(table, index * table.shape[1]), at(work, token * width)
                    if row[p.KIND] == p.ROUND:
                        x = at(vectors, row[p.FIRST])
                        round_scales[token] = _round(x, row[p.LENGTH], at(rounded, token * stride))
                    else:
                        _each(row, vectors, at(numbers, row[p.NUMBERS]), at(tokens, token * tokens.shape[1]))
        fetch_add(done, 1)
