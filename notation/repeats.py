"""What repeat signs, endings and parts mean: the order in which bars are played."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ritornello.notation import limits
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar


class Strain(NamedTuple):
    """Bars played `passes` times, each time with the ending for that pass, if there is one."""

    body: Sequence[Bar]
    endings: Sequence[Sequence[Bar]] = ()
    passes: int = 1


def strains(bars: Sequence[Bar]) -> Iterator[Strain]:
    """A repeat with no start goes back to the last repeat, double bar or part (ABC 2.1, section 4.8)."""
    start = at = 0
    while at < len(bars):
        bar = bars[at]
        if (bar.opens or bar.part) and at > start:
            yield Strain(bars[start:at])
            start = at
        if bar.ending:
            endings = _endings(bars, at)
            passes = max(number for ending in endings for number in ending[0].ending)
            yield Strain(bars[start:at], endings, max(passes, 2 if endings[0][-1].close == END_REPEAT else 1))
            start = at = at + sum(map(len, endings))
            continue
        at += 1
        if bar.close == END_REPEAT:
            yield Strain(bars[start:at], passes=bar.passes)
            start = at
        elif bar.close and not bars[start].opens and not (at < len(bars) and bars[at].ending):
            yield Strain(bars[start:at])
            start = at
    if start < len(bars):
        yield Strain(bars[start:])


def _endings(bars: Sequence[Bar], start: int) -> list[Sequence[Bar]]:
    endings: list[Sequence[Bar]] = []
    used: set[int] = set()
    while True:
        used.update(bars[start].ending)
        stop = start + 1
        while stop < len(bars) and not (
            bars[stop - 1].close == END_REPEAT or bars[stop].ending or _restarts(bars[stop])
        ):
            stop += 1
        following = bars[stop].ending if stop < len(bars) and not _restarts(bars[stop]) else ()
        ending = bars[start:stop]
        closed = next((at for at, bar in enumerate(ending[:-1], 1) if bar.close), None)
        if following and not used & set(following) and (not closed or ending[-1].close == END_REPEAT):
            endings.append(ending)
            start = stop
            continue
        if endings and not closed and (following or ending[-1].close == END_REPEAT):
            # Nothing closes the last ending before the next repeat's signs, so it is as long as the first.
            closed = len(endings[0])
        return [*endings, ending[:closed]]


def _restarts(bar: Bar) -> bool:
    return bool(bar.opens or bar.part)


def settle_signs(bars: Sequence[Bar]) -> None:
    """Give every repeat its start sign, and make a start sign that nothing answers a double bar."""
    found = list(strains(bars))
    for before, bar in pairwise(bars):
        if bar.opens:
            before.close = before.close or DOUBLE_BAR
    for strain in found:
        if strain.body:
            strain.body[0].opens = strain.passes > 1
    for before, bar in pairwise(bars):
        if bar.opens:
            before.close = before.close or DOUBLE_BAR
    bars[-1].close = bars[-1].close or DOUBLE_BAR


def passes(bars: Sequence[Bar], order: str = "") -> list[Sequence[Bar]]:
    """The bars as they are played, in one run for each pass of each strain."""
    parts: dict[str, list[Sequence[Bar]]] = {"": []}
    runs = parts[""]
    for strain in strains(bars):
        if part := (strain.body or strain.endings[0])[0].part:
            runs = parts[part] = []
        for number in range(1, strain.passes + 1):
            ending = next((ending for ending in strain.endings if number in ending[0].ending), ())
            if strain.body or ending:
                runs.append([*strain.body, *ending])
    sizes = {part: sum(len(bar.events) for run in runs for bar in run) for part, runs in parts.items()}
    limits.check(sum(sizes[part] for part in ("", *order)), limits.PLAYED_EVENTS, "notes and rests played")
    return [run for part in ("", *order) for run in parts[part]]
