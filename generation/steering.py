"""Judges, bar by bar, whether a section is on its way to the similarities that were asked of it."""

from collections.abc import Sequence
from functools import lru_cache
from string import ascii_letters
from typing import NamedTuple

from ritornello.notation.abc.writer import BAR_LINE, BarText
from ritornello.notation.form import section_text, similarity
from ritornello.notation.form_request import CONTRAST, VARIATION
from ritornello.tokenization.abc_tokenizer import IDS

_CHANCE = 0.45  # the share of their text that unrelated bars have in common: mostly spaces and bar lines
LOWEST_IN_REACH = 3
"""Sections of equal length that differ more than this are too rare to write a section again for."""
_DENSER, _WAYS_OUT = ">/(", "/(^_="
_DENSER_FROM, _MOST_PRESSURE = 2.5, 5.0


class Aim(NamedTuple):
    """An earlier section, the level that was written, the levels that meet the request, and the band to steer for."""

    section: int
    bars: Sequence[BarText]
    level: int
    accepted: range
    low: float
    high: float


def aim_at(section: int, bars: Sequence[BarText], level: int, asked: range) -> Aim:
    """`level` is the code that was written, and `asked` the range from which it came."""
    if len(asked) == 1:
        # Low levels cost the music most, so they settle for the far side of the tolerance.
        high = max(level + 0.45, min(level + 1.35, 4))
        return Aim(section, bars, level, range(level - 1, level + 2), level - 0.45, high)
    if level in CONTRAST:
        return Aim(section, bars, level, asked, -1, CONTRAST[-1] + 0.4)
    return Aim(
        section, bars, level, asked, max(level - 1, VARIATION[0] + 0.5), min(level + 1, VARIATION[-1] + 0.2)
    )


def overshoot(aim: Aim, bars: Sequence[BarText], total: int, next_by_chance: bool = False) -> float:
    """How far above its band (below, if negative) a section of `total` bars would end, if the rest were on target.

    With `next_by_chance`, the next bar is taken to be unrelated to the earlier section's.
    """
    rate = aim.high / 10 - 0.02 if aim.level in CONTRAST else (aim.low + aim.high) / 20
    if aim.level in VARIATION:
        rate *= max(total, len(aim.bars)) / min(total, len(aim.bars))
    future = []
    for at in range(len(bars), total):
        by_chance = (next_by_chance and at == len(bars)) or at >= len(aim.bars)
        future.append(_likeness(aim.bars[at % len(aim.bars)].music, _CHANCE if by_chance else rate, at))
    level = similarity(section_text([*bars, *future]), section_text(aim.bars))
    return max(0.0, level - aim.high) + min(0.0, level - aim.low)


def drift(aims: Sequence[Aim], bars: Sequence[BarText], total: int, next_by_chance: bool = False) -> float:
    """The sum of all that the section would miss its bands by."""
    return sum(abs(overshoot(aim, bars, total, next_by_chance)) for aim in aims)


def first_pressure(aim: Aim) -> float:
    """Where the pressure starts, in nats: the further below chance, the higher."""
    return min(max(0, 2 * (10 * _CHANCE + 0.5 - aim.high)), _MOST_PRESSURE)


class Pressure:
    """Leans the model away from earlier sections, and harder each time a bar comes out too like them.

    It leans against the notes that they have at the same place, and against the rests, runs and accidentals
    that would take the place of those. Spaces and bar lines match whatever the notes are, so beyond a point,
    and only if `may_thicken`, it leans towards dotted and shorter notes.
    """

    def __init__(self) -> None:
        self.nats, self.may_thicken = 0.0, False
        self.against: list[str] = []

    def aim(self, aims: Sequence[Aim], number: int) -> None:
        """Choose what bar `number` is to differ from."""
        self.against = [aim.bars[number].music for aim in aims if number < len(aim.bars)]

    def change(self, nats: float) -> None:
        self.nats = min(max(self.nats + nats, 0), _MOST_PRESSURE)

    def bias(self, offset: int) -> dict[int, float]:
        """By id, for the character at `offset` in the bar."""
        if not self.nats or not self.against:
            return {}
        near: dict[str, int] = {}
        for music in self.against:
            for sign in set(music[max(0, offset - 1) : offset + 2]):
                if sign in ascii_letters:
                    near[sign] = near.get(sign, 0) + 1
        bias = {IDS[sign]: -self.nats * (count / len(self.against)) ** 0.5 for sign, count in near.items()}
        bias[IDS["z"]] = -self.nats
        thickens = self.may_thicken and self.nats > _DENSER_FROM
        for sign in _DENSER if thickens else _WAYS_OUT:
            if all(sign not in music for music in self.against):
                bias[IDS[sign]] = self.nats - _DENSER_FROM if thickens else -self.nats
        return bias


def misses(aims: Sequence[Aim], bars: Sequence[BarText]) -> list[tuple[Aim, int]]:
    """The aims that a finished section does not meet, each with the level that it has instead."""
    levels = ((aim, round(similarity(section_text(bars), section_text(aim.bars)))) for aim in aims)
    return [(aim, level) for aim, level in levels if level not in aim.accepted]


def loops(bars: Sequence[BarText]) -> bool:
    """Whether the last bar comes again, and so leaves under half of the last eight different."""
    *before, last = latest = [bar.music for bar in bars[-8:]]
    return last in before and len(set(latest)) < len(latest) // 2


@lru_cache(maxsize=4096)
def _likeness(music: str, rate: float, phase: int) -> BarText:
    """A stand-in for a bar that shares `rate` of its text with `music`. It is only ever measured."""
    text, offset = music + BAR_LINE, phase * 0.618
    kept = "".join(
        character if int((at + 1) * rate + offset) > int(at * rate + offset) else "#"
        for at, character in enumerate(text)
    )
    return BarText("", kept[: len(music)], kept[len(music) :])
