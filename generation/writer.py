"""The meeting point of the rules of a piece and whatever picks its tokens."""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from ritornello.generation.results import Result

T = TypeVar("T")
Steps = Generator[np.ndarray | None, int, T]
"""Yields the ids that may come next (None for any), and is sent the one that was picked."""

STOP, LENGTH, INVALID = "stop", "length", "invalid"


class Writer:
    """Writes one piece into `ids`.

    `steps` appends what the rules force without asking, and may take tokens back to try again.

    Attributes:
        first_new: Where the tokens that the user gave end.
        head: How many opening ids stay in view when the piece outgrows the model's context.
        heat: Above 0, the writer wants another result than last time: a rise in temperature, as a share.
    """

    def __init__(self, ids: Sequence[int]) -> None:
        self.ids = list(ids)
        self.first_new = len(self.ids)
        self.head = 0
        self.heat = 0.0

    def bias(self) -> dict[int, float]:
        """What to add to some ids' logits for the next token."""
        return {}

    def steps(self) -> Steps[None]:
        raise NotImplementedError

    def outcome(self) -> tuple[Any, str]:
        """The music, and why it ended."""
        raise NotImplementedError

    def result(self) -> Result:
        music, reason = self.outcome()
        return Result(music=music, token_ids=self.ids[self.first_new :], finish_reason=reason)
