"""Where the lines of a score break: at each section, then evenly, as far as the notes have room."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ritornello.notation.form import section_slices
from ritornello.notation.score import Bar, Event

_ROOM = 44
"""The width of a line, in notes."""
_BARS_PER_LINE = (8, 4, 3, 2, 1)


class Measure(NamedTuple):
    """A bar, or a piece of one that changes key or meter or is too long for a line."""

    bar: Bar
    start: int
    stop: int

    @property
    def events(self) -> Sequence[Event]:
        return self.bar.events[self.start : self.stop]

    @property
    def width(self) -> float:
        return max(4, 1 + sum(max(1, len(event.symbol) / 2) for event in self.events))


def lines(bars: Sequence[Bar], labels: Sequence[str]) -> Iterator[list[Measure]]:
    """A section without a label shares a line with the next."""
    measures: list[Measure] = []
    for section, label in zip(section_slices(bars), labels, strict=True):
        measures += (measure for bar in bars[section] for measure in measures_of(bar))
        if label:
            options = [_broken(measures, count) for count in _BARS_PER_LINE]
            yield from next((one for one in options if all(map(_fits, one))), [[one] for one in measures])
            measures = []


def measures_of(bar: Bar) -> Iterator[Measure]:
    start = 0
    for at, (before, event) in enumerate(pairwise(bar.events), 1):
        is_full = at - start >= 3 * _ROOM // 4 and (not event.tuplet or event.tuplet.first)
        if is_full or before.context[:2] != event.context[:2]:
            yield Measure(bar, start, at)
            start = at
    yield Measure(bar, start, len(bar.events))


def _broken(measures: Sequence[Measure], count: int) -> list[list[Measure]]:
    """Lines of `count` bars. An upbeat takes no place, and a few last bars stay on their line if they fit."""
    broken: list[list[Measure]] = [[]]
    places = 0
    for measure in measures:
        if places == count:
            broken.append([])
            places = 0
        broken[-1].append(measure)
        places += places > 0 or 2 * measure.bar.length > measure.bar.meter.length
    if len(broken) > 1 and 2 * places < count:
        last = broken[-2] + broken[-1]
        broken[-2:] = [last] if _fits(last) else [last[: len(last) // 2], last[len(last) // 2 :]]
    return broken


def _fits(line: Sequence[Measure]) -> bool:
    return sum(measure.width for measure in line) <= _ROOM
