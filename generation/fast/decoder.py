"""Keeps a program's memory in step with the writers' ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ritornello.generation.fast.program import Program
from ritornello.generation.fast.runner import Runner, Token
from ritornello.generation.row import Row
from ritornello.generation.writer import Writer

_WORTH_SHARING = 32  # ids of a prompt that several sequences have


class _Row(Row):
    sequence = 0
    slid = 0  # the position of the first id in view

    def catch_up(self) -> list[Token]:
        """The tokens that the model has yet to take in."""
        if not self.fed or self.must_restart():
            self.restart(self.context)
            self.slid = 0
        elif len(self.fed) > self.context:
            self.slid += self.slide()
        view = self.view()
        kept = self.take_back(view)
        new = view[kept:]
        self.fed += new
        return [(token, position, self.sequence) for position, token in enumerate(new, self.slid + kept)]


class FastDecoder:
    """Each sequence has its own memory, so there is no padding, and forced tokens share a pass with the rest."""

    def __init__(self, program: Program, config: Any, writers: Sequence[Writer]) -> None:
        self.run = Runner(program, config.max_position_embeddings, len(writers))
        self.rows = [_Row(writer, config) for writer in writers]
        first: dict[tuple[int, ...], _Row] = {}
        for sequence, row in enumerate(self.rows):
            if not all(
                0 <= token < config.vocab_size for token in row.writer.ids
            ):  # the kernels do not check
                raise ValueError(f"the prompt has an id outside the model's {config.vocab_size}")
            row.sequence = sequence
            row.restart(row.context)
            if len(self.rows) > 1 and len(row.view()) > _WORTH_SHARING:
                twin = first.setdefault(tuple(row.view()), row)
                if twin is row:
                    self.run(row.catch_up())
                else:
                    self.run.copy(twin.sequence, sequence)
                    row.fed = twin.fed[:]

    def drop(self, writer: Writer) -> None:
        """Take a finished row out of the batch."""
        self.rows = [row for row in self.rows if row.writer is not writer]

    def advance(self) -> list[tuple[Writer, np.ndarray]]:
        """One pass of the model. Returns the next token's logits for each row, valid until the next pass."""
        tokens: list[Token] = []
        lasts = []
        for row in self.rows:
            tokens += row.catch_up()
            lasts.append((row.writer, len(tokens) - 1))
        logits = self.run(tokens)
        return [(writer, logits[last]) for writer, last in lasts]
