"""A list of operations on the vectors of one token, and its weights in the layout of the kernels."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch

from ritornello.generation.fast.intrinsics import PANEL

BY_ID, BY_POSITION, NORM, ADD, MULTIPLY, AFFINE, RELU, GELU, TANH, ROUND, LINEAR, ATTEND = range(12)
"""The kinds of operation. Those before `LINEAR` work on each token by itself."""
COLUMNS = KIND, SIZE, OUT, FIRST, SECOND, THIRD, LENGTH, NUMBERS, MATRIX, HEADS, MEMORY = range(11)
"""An operation as a row of integers: its output's size and place, its inputs' places, its first input's size,
where its constants start, and, for attention, its heads and how many were in the layers before."""


class Span(NamedTuple):
    """Part of the output of an operation."""

    operation: int
    start: int
    size: int


class Operation(NamedTuple):
    """`numbers` are its constants, joined end to end. `matrix` is (outputs, inputs)."""

    kind: int
    size: int
    inputs: tuple[Span, ...] = ()
    numbers: tuple[torch.Tensor | float, ...] = ()
    matrix: torch.Tensor | None = None
    heads: int = 0


def padded(size: int) -> int:
    return size + -size % PANEL


def aligned_zeros(size: int, dtype: type | np.dtype) -> np.ndarray:
    """Starting on a cache line. The system provides the pages as they are written."""
    block = np.zeros(size + 64, dtype)
    return block[-block.ctypes.data % 64 // block.itemsize :][:size]


class Program:
    """The operations, the last of which gives the logits.

    A matrix adds one scale for each output to its operation's numbers.

    Attributes:
        width: The floats of working memory that a token needs.
        longest: The most inputs that any matrix has.
    """

    def __init__(self, operations: list[Operation], precision: str) -> None:
        places, self.width = _allocate(operations)
        self.table = np.zeros((len(operations), len(COLUMNS)), np.int64)
        sizes = [
            0 if (matrix := one.matrix) is None else math.prod(map(padded, matrix.shape))
            for one in operations
        ]
        self.matrices = aligned_zeros(sum(sizes), np.dtype(precision))
        numbers: list[torch.Tensor] = []
        self.heads = count = start = 0
        for row, operation, place, size in zip(self.table, operations, places, sizes, strict=True):
            row[[KIND, SIZE, OUT, NUMBERS]] = operation.kind, operation.size, place, count
            row[[MATRIX, HEADS, MEMORY]] = start if size else -1, operation.heads, self.heads
            for column, span in enumerate(operation.inputs, FIRST):
                row[column], row[LENGTH] = places[span.operation] + span.start, span.size
            own = [torch.as_tensor(number).float().flatten().cpu() for number in operation.numbers]
            if operation.matrix is not None:
                own.append(_pack(operation.matrix, torch.from_numpy(self.matrices[start : start + size])))
            numbers += own
            count, start, self.heads = count + sum(map(len, own)), start + size, self.heads + operation.heads
        self.numbers = torch.cat(numbers).numpy()
        self.longest = padded(int(self.table[:, LENGTH].max()))
        self.head_size = max(padded(one.size // one.heads) for one in operations if one.heads)


def _allocate(operations: list[Operation]) -> tuple[list[int], int]:
    """Each output's place in working memory, which is used again once nothing reads it, and that memory's size."""
    last_read = {span.operation: index for index, one in enumerate(operations) for span in one.inputs}
    free: dict[int, list[int]] = defaultdict(list)
    places, width = [], 0
    for index, operation in enumerate(operations):
        if free[operation.size]:
            places.append(free[operation.size].pop())
        else:
            places.append(width)
            width += padded(operation.size)
        for source in sorted({span.operation for span in operation.inputs}):
            if last_read[source] == index:
                free[operations[source].size].append(places[source])
    return places, width


def _pack(matrix: torch.Tensor, panels: torch.Tensor) -> torch.Tensor:
    """Fill `panels`, and return the scale of each output."""
    outputs, inputs = matrix.shape
    matrix = matrix.float().cpu().T
    if inputs % PANEL or outputs % PANEL:
        matrix = torch.nn.functional.pad(matrix, (0, -outputs % PANEL, 0, -inputs % PANEL))
    scales, group = torch.ones(matrix.shape[1]), 1
    if panels.dtype == torch.int8:
        scales, group = torch.maximum(matrix.amax(0), -matrix.amin(0)).clamp(min=1e-30) / 127, 2
        matrix = (matrix / scales).round_().to(torch.int8)
    blocks = matrix.unflatten(1, (-1, PANEL)).unflatten(0, (-1, group)).permute(2, 0, 3, 1)
    panels.view(blocks.shape).copy_(blocks)
    return scales
