"""Writes the next bar of a tune: sampled under a mask, or taken from an earlier section."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ritornello.generation import rhythms, steering
from ritornello.generation.tune_codes import RESUMED_BAR_COST, UPBEAT_COST, CodeWriter
from ritornello.generation.writer import Steps
from ritornello.notation.abc.grammar import Accidentals
from ritornello.notation.abc.reader import read_bar
from ritornello.notation.abc.writer import (
    BAR_LINE,
    REPEAT_END,
    SECTION_END,
    SECTION_SIGNS,
    TUNE_END,
    BarText,
    music_text,
)
from ritornello.notation.form_request import CONTRAST, MOST_BARS, VARIATION
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar, Event
from ritornello.tokenization.control_codes import bar_countdown, code

_BAR_TRIES, _LAST_BAR_TRIES = 6, 12
_BAR_CODES = [code("BARS", count) for count in range(1, MOST_BARS + 1)]
_HEAT = 0.03  # added for each try at a bar
# In nats: the change in pressure after a bar that is too alike, and after a good one.
_PUSH, _RELIEF = 0.6, 0.3


class _Slot(NamedTuple):
    """A bar to write: its shape, the events that it must start with, and the tokens that it may take."""

    shape: rhythms.BarShape
    given: list[Event]
    closing: str
    tokens: int


class _Candidate(NamedTuple):
    events: list[Event]
    music: str
    canonical: BarText
    closes: bool = True


class _Faults(NamedTuple):
    """What is wrong with a candidate, worst first."""

    missed_levels: int
    ends_off_the_tonic: bool
    drift: float
    loops: bool
    model_would_go_on: bool = False


class BarWriter(CodeWriter):
    """With `resample`, a bar that takes its section off course is taken back. Without, it can only be copied."""

    def __init__(self, *args: Any, resample: bool) -> None:
        super().__init__(*args)
        self.resample, self.pressure, self.bar_start = resample, steering.Pressure(), 0

    @property
    def last_section(self) -> int:
        return self.plan.counts.start - 1

    def bias(self) -> dict[int, float]:
        return self.pressure.bias(len(self.ids) - self.bar_start)

    def write_bar(self, index: int, total: int, aims: list[steering.Aim]) -> Steps[None]:
        slot, opening = self._slot(index, total), self.request.opening
        self.count_down()
        sign = opening.texts[index][-1].opening if slot.given else ""
        self.say(sign)
        self.bar_start = len(self.ids)
        if slot.given or self.symbol:
            self.first_new = self.bar_start + len(self._text(slot.given) + self.symbol)
        chosen = yield from self._best_candidate(slot, total, aims)
        self.heat, self.pressure.against, self.symbol = 0.0, [], ""
        del self.ids[self.bar_start :]
        self.say(chosen.music + slot.closing)
        bar = Bar(chosen.events, opens=bool(slot.given) and opening.sections[index][-1].opens)
        self.keep(bar, BarText(sign, chosen.music, slot.closing), chosen.canonical)
        if slot.shape.upbeat:
            self.upbeat = bar.length % slot.shape.length

    def _best_candidate(self, slot: _Slot, total: int, aims: list[steering.Aim]) -> Steps[_Candidate]:
        """The first candidate with no fault, or else the one with the least."""
        done, pressure = self.sections[-1].canonical, self.pressure
        is_last = len(done) == total - 1
        ends_tune = is_last and len(self.sections) - 1 in (
            self.last_section,
            self.plan.source(self.last_section),
        )
        # A bar is good enough if it keeps the section on course, or does its share of the way back.
        enough = steering.drift(aims, done, total) * (1 - 1 / (total - len(done)))

        judged: dict[BarText, _Faults] = {}

        def faults(candidate: _Candidate) -> _Faults:
            if candidate.canonical not in judged:
                judged[candidate.canonical] = judge(candidate)
            return judged[candidate.canonical]._replace(model_would_go_on=not candidate.closes)

        def judge(candidate: _Candidate) -> _Faults:
            bars = [*done, candidate.canonical]
            classes = [event.pitches[-1].midi % 12 for event in candidate.events if event.pitches]
            return _Faults(
                len(steering.misses(aims, bars)) if is_last else 0,
                ends_tune and classes[-1:] != [self.context.key.tonic_class],
                max(0, steering.drift(aims, bars, total) - enough),
                steering.loops(bars),
            )

        copies = sorted(self._copies(aims, len(done), slot), key=faults)[:1]
        by_chance = steering.drift(aims, done, total, next_by_chance=True) - enough if copies else 0
        if (
            copies
            and by_chance > 0
            and (not any(faults(copies[0])) if self.resample else faults(copies[0]).drift <= by_chance)
        ):
            return copies[0]
        candidates = copies if self.resample else []
        too_like = [aim for aim in aims if aim.level in CONTRAST]
        tries = 1 if not self.resample else _LAST_BAR_TRIES if ends_tune else _BAR_TRIES
        for attempt in range(tries):
            # Every other try starts as the earlier section's bar does, and for longer each time.
            shared = []
            if copies and attempt % 2 and len(copies[0].music) + RESUMED_BAR_COST <= slot.tokens:
                shared = _whole_figures(copies[0].events[: len(copies[0].events) * attempt // tries])
            self.heat = attempt * _HEAT
            pressure.aim(too_like, len(done))
            del self.ids[self.bar_start :]
            candidate = yield from self._sample(slot._replace(given=slot.given or shared))
            found = faults(candidate)
            if is_last and self.resample and not any(found):
                candidate = candidate._replace(closes=(yield from self._model_would_close()))
            candidates = [candidate, *candidates]
            if any(found) or not candidate.closes:
                too_like = [
                    aim for aim in aims if steering.overshoot(aim, [*done, candidate.canonical], total) > 0
                ]
            pressure.change(_PUSH * bool(too_like) if found.drift else -_RELIEF)
            if candidate.closes and not any(found):
                break
        return min(candidates, key=faults)

    def _model_would_close(self) -> Steps[bool]:
        """Whether the model, left to itself, would end the section with the bar just written."""
        self.heat, self.pressure.against = 0.0, []
        del self.ids[-1]
        signs = (*SECTION_SIGNS, "| ", '|"', *(f"|{code}" for code in _BAR_CODES))
        return (yield from self.choose(signs)) in SECTION_SIGNS

    def _slot(self, index: int, total: int) -> _Slot:
        section, opening, meter = self.sections[index], self.request.opening, self.context.meter
        number, upbeat = len(section.bars), self.upbeat_of(index)
        is_last = number == total - 1
        given = []
        if (
            opening.is_open
            and index == len(opening.sections) - 1
            and number == len(opening.sections[index]) - 1
        ):
            given = opening.sections[index][-1].events
        length = meter.length
        if upbeat and total > 1:
            length = upbeat if number == 0 else length - upbeat if is_last else length

        copies = 1 + sum(
            self.plan.source(later) == index for later in range(index + 1, self.plan.counts.start)
        )
        spare, counts = self.spare(), self.plan.counts.start
        # Where codes count written bars, an odd number of them suggests an upbeat, and the model decides.
        may_be_upbeat = (
            (index, number) == (0, 0)
            and not self.request.asked.full_bars
            and total % 2 == 1
            and all(self.plan.bars[later][-1] > 1 for later in range(counts))
            and spare > (UPBEAT_COST + self.bar_cost()) * counts + 64
        )
        spare -= UPBEAT_COST * counts * may_be_upbeat
        bars = [bar for section in self.sections for bar in section.bars]
        if self.request.chords is None:  # a tune has symbols from its first bars, or not at all
            symbols = int(len(bars) < 2 or any(event.symbol for bar in bars[:3] for event in bar.events))
        else:
            is_upbeat = number == 0 and upbeat and total > 1
            symbols = self.request.chords * (rhythms.MAY_HAVE_SYMBOLS if is_upbeat else rhythms.HAS_SYMBOL)
        shape = rhythms.BarShape(meter, length, symbols, not is_last, may_be_upbeat)
        tokens = self.bar_cost() + len(self._text(given) + self.symbol) + int(min(spare, 2**31)) // copies
        opens = (section.bars or (opening.sections[index] if given else [Bar()]))[0].opens
        closing = self.closing(Bar(close=END_REPEAT if opens else "")) if is_last else BAR_LINE
        return _Slot(shape, given, closing, tokens)

    def _copies(self, aims: list[steering.Aim], number: int, slot: _Slot) -> Iterator[_Candidate]:
        """The bars at this place in the sections that this one is to resemble, where they fit."""
        tied = self._tied()
        for aim in aims:
            source = self.sections[aim.section]
            if aim.level in VARIATION and number < len(source.bars) and not (slot.given or self.symbol):
                bar = source.bars[number]
                music = self._text(bar.events)
                if (
                    bar.length == slot.shape.length
                    and len(music) + len(BAR_LINE) + 2 * bool(bar.events[-1].tied) <= slot.tokens
                    and (not tied or tied.tied == bar.events[0].pitches)
                    and (slot.shape.may_tie_over or not bar.events[-1].tied)
                ):
                    yield _Candidate(bar.events, music, BarText("", music, BAR_LINE))

    def _sample(self, slot: _Slot) -> Steps[_Candidate]:
        start, given = len(self.ids), slot.given
        before = given[-1] if given else self._tied()
        accidentals = Accidentals(self.context.key.signature)
        for pitch in (pitch for event in given for pitch in event.pitches):
            accidentals.spell(pitch)
        tied = accidentals.spelling(before.tied[0]) if before and before.tied else ""
        is_silent = not any(
            event.pitches for section in self.sections for bar in section.bars for event in bar.events
        )
        place = rhythms.Place(
            slot.shape,
            sum(event.length for event in given),
            bool(given) and rhythms.takes_beam(given[-1]),
            rhythms.TIED_PITCH if tied else rhythms.PITCH * is_silent,
            bool(self.symbol),
        )
        self.say(self._text(given) + self.symbol)
        yield from self.fill_bar(place, tied, slot.closing[1], start + slot.tokens)
        music = self.text_from(start)[: -len(BAR_LINE)]
        events = read_bar(music, self.context)
        events[: len(given)] = given
        return _Candidate(events, music, BarText("", self._text(events), BAR_LINE))

    def _text(self, events: list[Event]) -> str:
        return music_text(events, self.context)

    def _tied(self) -> Event | None:
        """The last event, if a tie leads on from it."""
        last = next(
            (section.bars[-1].events[-1] for section in reversed(self.sections) if section.bars), None
        )
        return last if last and last.tied else None

    def closing(self, bar: Bar) -> str:
        """The sign after the last bar of the current section."""
        if bar.close == END_REPEAT:
            return REPEAT_END
        return TUNE_END if len(self.sections) == self.plan.counts.start else SECTION_END

    def count_down(self) -> None:
        done, total = len(self.sections[-1].bars), self.written_bars(len(self.sections) - 1)
        self.say(bar_countdown(self.placement, done, total))

    def keep(self, bar: Bar, written: BarText, canonical: BarText) -> None:
        section = self.sections[-1]
        if not bar.close and written.closing != BAR_LINE:
            bar = replace(bar, close=END_REPEAT if written.closing == REPEAT_END else DOUBLE_BAR)
        section.bars.append(bar)
        section.written.append(written)
        section.canonical.append(canonical)


def _whole_figures(events: list[Event]) -> list[Event]:
    """The start of a bar, less any tuplet at its end, which might be incomplete."""
    while events and events[-1].tuplet:
        events = events[:-1]
    return events
