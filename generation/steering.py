"""Judges, bar by bar, whether a section is on its way to the similarities that were asked of it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ritornello.notation.abc.writer import BAR_LINE, BarText
from ritornello.notation.form import section_text, similarity
from ritornello.notation.form_request import CONTRAST, VARIATION

CHANCE = 0.36
"""The share of their text that two unrelated bars of one meter have in common: mostly spaces and bar lines."""
_MARGIN = 0.05


class Aim(NamedTuple):
    """An earlier section, the level to steer for, and the levels that meet the request."""

    section: int
    bars: Sequence[BarText]
    level: int
    accepted: range
    low: float
    high: float


def aim_at(section: int, bars: Sequence[BarText], level: int, asked: range) -> Aim:
    """`level` is the code that was written, and `asked` the range from which it came."""
    if len(asked) == 1:
        return Aim(
            section, bars, level, range(level - 1, level + 2), level - 0.5 + _MARGIN, level + 0.5 - _MARGIN
        )
    if level in CONTRAST:
        return Aim(section, bars, level, asked, -1, CONTRAST[-1] + 0.3)
    return Aim(
        section, bars, level, asked, max(level - 1, VARIATION[0] - 0.2), min(level + 1, VARIATION[-1] + 0.2)
    )


def drift(aims: Sequence[Aim], bars: Sequence[BarText], total: int, next_by_chance: bool = False) -> float:
    """How far outside its aims a section of `total` bars would end, if those still to come were on target.

    With `next_by_chance`, the next bar is taken to be unrelated to every earlier section.
    """
    error = 0.0
    for aim in aims:
        rate = aim.level / 10 if aim.low > 0 else CHANCE
        if aim.level >= VARIATION.start:
            rate *= max(total, len(aim.bars)) / min(total, len(aim.bars))
        future = []
        for at in range(len(bars), total):
            by_chance = (next_by_chance and at == len(bars)) or at >= len(aim.bars)
            future.append(
                _likeness(aim.bars[at % len(aim.bars)].music, min(rate, CHANCE) if by_chance else rate, at)
            )
        level = similarity(section_text([*bars, *future]), section_text(aim.bars))
        error += max(0.0, aim.low - level, level - aim.high)
    return error


def misses(aims: Sequence[Aim], bars: Sequence[BarText]) -> list[tuple[Aim, int]]:
    """The aims that a finished section does not meet, each with the level that it has instead."""
    levels = ((aim, round(similarity(section_text(bars), section_text(aim.bars)))) for aim in aims)
    return [(aim, level) for aim, level in levels if level not in aim.accepted]


@lru_cache(maxsize=4096)
def _likeness(music: str, rate: float, phase: int) -> BarText:
    """A stand-in for a bar that shares `rate` of its text with `music`. It is only ever measured."""
    text, offset = music + BAR_LINE, phase * 0.618
    kept = "".join(
        character if int((at + 1) * rate + offset) > int(at * rate + offset) else "#"
        for at, character in enumerate(text)
    )
    return BarText("", kept[: len(music)], kept[len(music) :])
