"""Fits the given start of a tune into the form that was asked for."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, pairwise

from ritornello.generation.plan import Plan, only
from ritornello.notation import Tune
from ritornello.notation.abc.writer import BarText, bar_texts, music_text
from ritornello.notation.form import section_slices, section_text, similarity
from ritornello.notation.form_request import MOST_BARS, MOST_SECTIONS, REPEAT, TOP_LEVEL
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar


@dataclass
class Opening:
    """The given bars of each section, with their texts. Only the last section may be incomplete.

    Attributes:
        is_open: The very last bar has no bar line yet, and is to be continued.
        symbol: A chord symbol that waits for the next note.
    """

    sections: list[list[Bar]] = field(default_factory=list)
    texts: list[list[BarText]] = field(default_factory=list)
    is_open: bool = False
    symbol: str = ""


def fit_opening(bars: list[Bar], open_bar: Bar, plan: Plan, full_bars: bool) -> Opening:
    """Narrows `plan` to what the opening has settled, or raises `ValueError` where the two disagree."""
    is_open = bool(open_bar.events)
    if open_bar.ending and not is_open:
        raise ValueError("the opening stops at the number of an ending; write the ending, and close it")
    bars = [*bars, open_bar] if is_open else list(bars)
    for bar in bars:
        bar.part = ""
    if full_bars:
        bars = _written_out(bars)
    for before, bar in pairwise(bars):
        if bar.opens:
            before.close = before.close or DOUBLE_BAR
    if open_bar.opens and not is_open and (len(bars) > 1 or not full_bars):
        bars[-1].close = bars[-1].close or DOUBLE_BAR
    bars = _cut_by_length(bars, plan) if full_bars else _cut_by_count(bars, plan, is_open)
    is_open = is_open and not bars[-1].close
    slices, texts = section_slices(bars), bar_texts([*bars, Bar(bars[-1].events)])
    opening = Opening([bars[part] for part in slices], [texts[part] for part in slices], is_open)

    if len(slices) > plan.counts[-1]:
        raise ValueError(
            f"the opening runs to {len(slices)} sections, and the form has at most {plan.counts[-1]}"
        )
    for index, section in enumerate(opening.sections):
        _fit_bars(section, index, is_open and section[-1] is bars[-1], plan, full_bars)
        _fit_levels(opening, index, plan)
    if opening.sections:
        # Where the form leaves it open, a closed opening gets at least one new section.
        least = len(slices) + bool(bars[-1].close and len(slices) < MOST_SECTIONS and len(plan.counts) > 1)
        plan.counts = range(max(least, plan.counts.start), plan.counts.stop)
    return opening


def _written_out(bars: list[Bar]) -> list[Bar]:
    """`form=` has no repeat signs: finished repeats are written twice, and a start sign alone is dropped."""
    repeats = [at for at, bar in enumerate(bars) if bar.close == END_REPEAT]
    stop = repeats[-1] + 1 if repeats else 0
    if stop < len(bars) and bars[stop].ending:
        stop = next((at + 1 for at in range(stop, len(bars)) if bars[at].close), stop)
    rest = [replace(bar, opens=False) for bar in bars[stop:]]
    for at, (before, bar) in enumerate(pairwise(bars[stop:])):
        is_upbeat = at + stop == 0 and before.length < before.meter.length
        rest[at].close = "" if is_upbeat else before.close or DOUBLE_BAR * bar.opens
    return [*(Tune(bars[:stop]).written_out().bars if stop else ()), *rest]


def _cut_by_length(bars: list[Bar], plan: Plan) -> list[Bar]:
    """Close each section where its time is up. What is left of that bar is the next section's upbeat."""
    cut: list[Bar] = []
    lengths = iter(plan.bars[: plan.counts.start])
    full = bars[0].meter.length
    left = next(lengths).start * full
    for bar in bars:
        ends = list(accumulate(event.length for event in bar.events))
        at = ends.index(left) + 1 if left in ends and bar.length <= full else 0
        if at and not any(event.tuplet and not event.tuplet.first for event in bar.events[at : at + 1]):
            cut.append(Bar(bar.events[:at], close=DOUBLE_BAR))
            bar, left = Bar(bar.events[at:]), next(lengths, only(0)).start * full
        if bar.events:
            cut.append(bar)
            left -= bar.length
    return cut


def _cut_by_count(bars: list[Bar], plan: Plan, is_open: bool) -> list[Bar]:
    """Close each section that has all its written bars."""
    index = start = 0
    for at, bar in enumerate(bars[:-1] if is_open else bars, 1):
        if at < len(bars) and bars[at].ending:
            continue
        if index < MOST_SECTIONS and plan.bars[index] == only(at - start):
            is_repeat = bars[start].opens and not any(one.ending for one in bars[start:at])
            bar.close = bar.close or (END_REPEAT if is_repeat else DOUBLE_BAR)
        if bar.close:
            index, start = index + 1, at
    return bars


def _fit_bars(section: list[Bar], index: int, is_open: bool, plan: Plan, full_bars: bool) -> None:
    full, name = section[0].meter.length, f"section {index + 1} of the opening"
    endings = [bar.ending for bar in section if bar.ending]
    if endings and (not section[-1].close or endings[-1] == (1,)):
        raise ValueError(
            f"{name} stops inside its endings; write them all, and close the last with a double bar"
        )
    for number, bar in enumerate(section, 1):
        may_be_short = number in (1, len(section)) or bar.close
        if bar.length > full or (bar.length < full and not may_be_short):
            raise ValueError(
                f"bar {number} of {name} lasts {Fraction(bar.length, full)} of a bar of {bar.meter}"
            )
    lone_open_bar = is_open and len(section) == 1
    upbeat = 0 if lone_open_bar else section[0].length % full
    last = section[-1].length
    if len(section) > 1 and last < full and not is_open:  # only a section's last bar can be short
        section[-1].close = section[-1].close or DOUBLE_BAR

    asked = plan.bars[index]
    count = len(section) - bool(full_bars and upbeat)
    if section[-1].close:
        total = Fraction(sum(bar.length for bar in section), full)
        if (total if full_bars else count) not in asked:
            wanted = asked.start if len(asked) == 1 else f"at most {MOST_BARS}"
            hint = " (to control codes, an upbeat before |: is a section)" * (total < 1 and not full_bars)
            raise ValueError(
                f"{name} has {total if full_bars else count} bars, and the form asks for {wanted}{hint}"
            )
        plan.bars[index] = only(count)
        return
    # The section can end with this bar only if that leaves room for its upbeat.
    could_end = not upbeat if len(section) == 1 else last <= full - upbeat
    least = count + (not could_end or (len(asked) > 1 and not is_open and count < asked[-1]))
    if least > asked[-1]:
        raise ValueError(f"{name} is longer than the {asked[-1]} bars that the form allows it")
    plan.bars[index] = range(max(least, asked.start), asked.stop)


def _fit_levels(opening: Opening, index: int, plan: Plan) -> None:
    section, texts = opening.sections[index], opening.texts[index]
    text = section_text(texts)
    for earlier, asked in enumerate(plan.levels[index]):
        other = section_text(opening.texts[earlier])
        if section[-1].close:
            level = TOP_LEVEL if text == other else min(round(similarity(text, other)), TOP_LEVEL - 1)
            is_near = len(asked) == 1 and asked != REPEAT and abs(level - asked.start) <= 1
            if level not in asked and not is_near:
                wanted = asked.start if len(asked) == 1 else f"{asked[0]} to {asked[-1]}"
                raise ValueError(
                    f"sections {earlier + 1} and {index + 1} of the opening are alike at level {level}, "
                    f"and the form asks for {wanted}"
                )
            plan.levels[index][earlier] = only(level)
        elif asked != REPEAT:
            plan.levels[index][earlier] = range(asked.start, min(asked.stop, TOP_LEVEL))
        elif not _begins(section, opening.sections[earlier], opening.is_open):
            raise ValueError(
                f"section {index + 1} of the opening must repeat section {earlier + 1}, and does not"
            )
    if not section[-1].close and plan.source(index) is not None:  # the repeat will write it again
        del opening.sections[index], opening.texts[index]
        opening.is_open = False


def _begins(start: list[Bar], whole: list[Bar], is_open: bool) -> bool:
    def text(bar: Bar, events: int | None = None) -> str:
        return music_text(bar.events[:events], bar.events[0].context).rstrip("-")

    return len(start) <= len(whole) and all(
        text(bar) == text(other, len(bar.events) if is_open and bar is start[-1] else None)
        for bar, other in zip(start, whole, strict=False)
    )
