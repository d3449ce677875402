"""A tune's sections, and how alike they are."""

from collections.abc import Sequence
from functools import cached_property

from rapidfuzz.distance import Levenshtein

from ritornello.notation.abc.writer import BarText
from ritornello.notation.score import Bar


def similarity(one: str, other: str) -> float:
    """From 0 to 10, before rounding, for the texts of two sections."""
    return 10 * (1 - Levenshtein.distance(one, other) / max(len(one), len(other), 1))


def section_text(bars: Sequence[BarText]) -> str:
    """A section's canonical text, less the signs that open and close it."""
    return "".join(piece for bar in bars for piece in bar)[
        len(bars[0].opening) : -len(bars[-1].closing)
    ].strip()


def section_slices(bars: Sequence[Bar]) -> list[slice]:
    """A section ends at a double bar or a repeat sign, unless a later ending follows."""
    starts = [
        index
        for index, bar in enumerate(bars)
        if index == 0 or (bars[index - 1].close and (not bar.ending or bar.ending[0] == 1))
    ]
    return [slice(start, stop) for start, stop in zip(starts, (*starts[1:], len(bars)), strict=True)]


class Form:
    """What the control codes say of a tune.

    Attributes:
        sections: The text of each bar of each section.
        bars: The written bars in each section, upbeats and endings included.
    """

    def __init__(self, sections: Sequence[Sequence[BarText]]) -> None:
        self.sections = sections
        self.bars = [len(section) for section in sections]

    @cached_property
    def similarity(self) -> list[list[int]]:
        """For each section, its level from 0 to 10 against each earlier one."""
        texts = [section_text(section) for section in self.sections]
        return [[round(similarity(text, earlier)) for earlier in texts[:at]] for at, text in enumerate(texts)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and (self.bars, self.similarity) == (other.bars, other.similarity)

    def __repr__(self) -> str:
        return f"Form(bars={self.bars}, similarity={self.similarity})"
