"""Keeps a program's memory in step with the writers' ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ritornello.generation.fast.program import Program
from ritornello.generation.fast.runner import Runner, Token
from ritornello.generation.row import Row
from ritornello.generation.writer import Writer

_WORTH_SHARING = 32  # ids of a prompt that several sequences have
_LARGE = 2**24  # bytes of weights; past the processor's cache, a pass mostly waits for them
_FREE_TOKENS = 12  # so many cost little more than one, in such a pass
_MOST_GUESSES = 7


class _Row(Row):
    sequence = 0
    slid = 0  # the position of the first id in view
    ahead: Sequence[np.ndarray] = ()  # the logits after each guess, which are the last of `fed`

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

    def guess(self, most: int) -> list[Token]:
        """What may come next: whatever followed the latest ids when they last occurred."""
        start = len(self.fed)
        if most <= 0 or self.slid or start + most > self.context:
            return []
        text = "".join(map(chr, self.fed))
        for length in (12, 6, 4, 3, 2, 1):
            if (found := text.rfind(text[-length:], 0, -1)) >= 0:
                self.fed += self.fed[found + length :][:most]
                break
        return [(token, position, self.sequence) for position, token in enumerate(self.fed[start:], start)]

    def foreseen(self) -> np.ndarray | None:
        """The logits that are wanted now, if the writer has written just what was guessed."""
        view = self.view()
        left = len(self.fed) - len(view)
        return (
            self.ahead[-1 - left].copy()
            if 0 <= left < len(self.ahead) and self.fed[: len(view)] == view
            else None
        )


class FastDecoder:
    """Each sequence has its own memory, so there is no padding, and forced tokens share a pass with the rest.

    A large model also takes in guesses. They only save passes: every token is still drawn from its own logits.
    """

    def __init__(self, program: Program, config: Any, writers: Sequence[Writer]) -> None:
        self.run = Runner(program, config.max_position_embeddings, len(writers))
        self.rows = [_Row(writer, config) for writer in writers]
        self.free = _FREE_TOKENS * (program.matrices.nbytes > _LARGE)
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
        """At most one pass of the model. Returns the next token's logits for some rows, valid until the next."""
        known = [
            (row.writer, one) for row in self.rows if len(row.ahead) and (one := row.foreseen()) is not None
        ]
        if known:
            return known
        tokens: list[Token] = []
        places = []
        guesses = min(self.free // len(self.rows) - 1, _MOST_GUESSES)
        for row in self.rows:
            tokens += row.catch_up()
            wanted = len(tokens) - 1
            tokens += row.guess(guesses)
            places.append((row, wanted, len(tokens)))
        logits = self.run(tokens)
        for row, wanted, stop in places if self.free else ():
            row.ahead = list(logits[wanted + 1 : stop].copy())
        return [(row.writer, logits[wanted]) for row, wanted, _ in places]
