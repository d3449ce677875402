"""A program's memory for some sequences, and the threads that run it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from ritornello.generation.fast import kernels
from ritornello.generation.fast.intrinsics import PANEL, TILE
from ritornello.generation.fast.program import OUT, SIZE, Program, aligned_zeros, padded

Token = tuple[int, int, int]
"""An id, its position and its sequence."""

_PASS = 64  # tokens; more would not stay in the processor's cache
_SKEW = 4352  # keeps the heads' memories from sharing the same few sets of that cache
_MOST_THREADS = 8
_PRODUCTS_A_THREAD = 6_000_000  # less is done before a thread has woken


class Runner:
    def __init__(self, program: Program, context: int, sequences: int) -> None:
        def zeros(dtype: type | np.dtype, *shape: int) -> np.ndarray:
            return aligned_zeros(int(np.prod(shape)), dtype).reshape(shape)

        self.program, self.threads = program, min(torch.get_num_threads(), _MOST_THREADS)
        self.helpers = ThreadPoolExecutor(self.threads)
        stored, room = program.matrices.dtype, padded(context)
        rounded = np.int16 if stored == np.int8 else np.float32
        self.memories = (
            zeros(stored, sequences, program.heads, 2 * room * program.head_size + _SKEW),
            zeros(np.float32, sequences, program.heads, 2 * room + _SKEW // 16),
        )
        work = zeros(np.float32, _PASS, program.width)
        self.logits = work[:, program.table[-1, OUT] :][:, : program.table[-1, SIZE]]
        self.state = (
            program.table,
            program.numbers,
            program.matrices,
            context,
            *self.memories,
            work,
            zeros(rounded, _PASS, program.longest + PANEL),
            zeros(np.float32, _PASS),
            zeros(np.float32, self.threads, 2 * room + program.head_size + TILE * PANEL),
            zeros(rounded, self.threads, room + program.head_size),
        )

    def __call__(self, tokens: Sequence[Token]) -> np.ndarray:
        """The logits after each token. They are valid until the next call. Nothing is checked."""
        if len(tokens) > _PASS:
            return np.concatenate(
                [self(tokens[at : at + _PASS]).copy() for at in range(0, len(tokens), _PASS)]
            )
        parts = min(self.threads, len(tokens) * len(self.program.matrices) // _PRODUCTS_A_THREAD) or 1
        arguments: Any = (*self.state, np.array(tokens, np.int64), parts, np.zeros(32, np.int64))
        with suppress(RuntimeError):  # no helper can start, as after the main thread's end: do its parts here
            for _ in range(parts - 1):
                self.helpers.submit(kernels.run, *arguments)
        kernels.run(*arguments)
        return self.logits[: len(tokens)]

    def copy(self, source: int, target: int) -> None:
        """Give one sequence the past of another."""
        for memory in self.memories:
            memory[target] = memory[source]
