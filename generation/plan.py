"""The form of one tune: what is fixed, what the model may still choose, and what cannot be."""

from collections.abc import Iterator
from itertools import combinations

from ritornello.notation.form_request import (
    ANY_LEVEL,
    MOST_BARS,
    MOST_SECTIONS,
    REPEAT,
    TOP_LEVEL,
    VARIATION,
    FormRequest,
)

_ANY_BARS = range(1, MOST_BARS + 1)
_LOWEST_CHOICE = 3  # sections in one key and meter seldom differ more


def only(value: int) -> range:
    return range(value, value + 1)


class Plan:
    """Ranges that narrow to one value each as the codes are written.

    Attributes:
        counts: The possible numbers of sections.
        bars: For each section there may be, its bars.
        levels: For each of them, its levels against the earlier ones.
    """

    def __init__(self, form: FormRequest) -> None:
        self.counts = (
            only(form.sections) if form.sections else range(max(1, len(form.levels)), MOST_SECTIONS + 1)
        )
        self.bars = [only(bars) for bars in form.bars] + [_ANY_BARS] * (MOST_SECTIONS - len(form.bars))
        self.levels = [list(levels) for levels in form.levels]
        self.levels += [[ANY_LEVEL] * index for index in range(len(self.levels), MOST_SECTIONS)]

    def source(self, section: int) -> int | None:
        """The first section of which this one is an exact repeat."""
        earlier = next((at for at, level in enumerate(self.levels[section]) if level == REPEAT), None)
        if earlier is None:
            return None
        first = self.source(earlier)
        return earlier if first is None else first

    def conflict(self, strict: bool = False) -> str | None:
        """Why the ranges cannot all hold, if so. Unless `strict`, each level may be missed by one."""
        return next(self._conflicts(strict), None)

    def _conflicts(self, strict: bool) -> Iterator[str]:
        for one, other in combinations(range(self.counts.start), 2):
            level, bars = self.levels[other][one].start, (self.bars[one], self.bars[other])
            ratio = min(span[-1] for span in bars) / max(span[0] for span in bars)
            # A short section cannot match more of a long one than its own length, dense bars allowed for.
            highest = 10 * ratio - 1 if strict else 12.5 * ratio + 0.5
            if ratio < 1 and (level == TOP_LEVEL or (level >= VARIATION.start and level > highest)):
                relation = "the same" if level == TOP_LEVEL else f"alike at level {level} or more"
                yield f"sections {one + 1} and {other + 1}, of {bars[0][0]} and {bars[1][0]} bars, cannot be {relation}"
        for trio in combinations(range(self.counts.start), 3):
            for middle in trio:
                one, other = (section for section in trio if section != middle)
                first, second = (
                    self.levels[max(end, middle)][min(end, middle)].start for end in (one, other)
                )
                # Edit distances obey the triangle inequality.
                if first + second - TOP_LEVEL - (not strict) > self.levels[other][one][-1]:
                    yield (
                        f"section {middle + 1} cannot be at level {first} with section {one + 1} and at {second} with "
                        f"section {other + 1}, while those two are at {self.levels[other][one][-1]} or less"
                    )

    def level_choices(self, section: int, earlier: int) -> list[int]:
        """The levels that the model may pick: those that are within easy reach, where there are any."""
        asked = self.levels[section][earlier]
        if len(asked) == 1:
            return [asked.start]
        choices = []
        for level in asked:
            self.levels[section][earlier] = only(level)
            is_strained = bool(self.conflict(strict=True))
            if not is_strained or (level < TOP_LEVEL and not self.conflict()):
                choices.append((is_strained, level < _LOWEST_CHOICE, level))
        self.levels[section][earlier] = asked
        return [level for *faults, level in choices if tuple(faults) == min(choices)[:2]] or [asked.start]

    def bar_choices(self, section: int) -> list[list[int]]:
        """The bars that the model may pick, best first: whole four-bar phrases, then any that can hold."""
        asked, source = self.bars[section], self.source(section)
        if len(asked) == 1 or source is not None:
            return [[(asked if source is None else self.bars[source]).start]]
        possible = []
        for bars in asked:
            self.bars[section] = only(bars)
            if not self.conflict(strict=True):
                possible.append(bars)
        self.bars[section] = asked
        # An upbeat adds one written bar, to every section or to none.
        extra = (self.bars[0].start % 2,) if section else (0, 1)
        return [[bars for bars in possible if bars >= 4 and bars % 4 in extra], possible, list(asked)]
