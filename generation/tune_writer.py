"""Writes a tune that has the sections, bars, beats and similarities that were asked for."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ritornello.generation import rhythms, steering
from ritornello.generation.request import TuneRequest
from ritornello.generation.tune_codes import RESUMED_BAR_COST, UPBEAT_COST, CodeWriter, Section
from ritornello.generation.writer import STOP, Steps
from ritornello.notation import Tune
from ritornello.notation.abc.grammar import Accidentals
from ritornello.notation.abc.reader import read_bar
from ritornello.notation.abc.writer import BAR_LINE, REPEAT_END, SECTION_END, TUNE_END, BarText, music_text
from ritornello.notation.form_request import ANY_LEVEL, CONTRAST, MOST_BARS, VARIATION
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar, Event
from ritornello.notation.theory import QUARTER
from ritornello.tokenization.abc_tokenizer import IDS, AbcTokenizer
from ritornello.tokenization.control_codes import code, counts_bars, counts_sections

_BAR_TRIES, _SECTION_TRIES = 6, 4
_HEAT = 0.03  # added for each try at a bar
_PUSH, _RELIEF = (
    0.6,
    0.3,
)  # in nats: the change in pressure after a bar that is too alike, and after a good one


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


class TuneWriter(CodeWriter):
    """Bars are filled under a mask. Exact repeats are copied. For other similarities, each bar is sampled
    again, or taken whole or in part from the earlier section, until the section is on course.

    Args:
        prompt_length: The ids that do not count as new, if not those that the request gives.
        resample: Whether tokens may be taken back. Without that, a bar can only be copied or left alone.
    """

    def __init__(
        self,
        tokenizer: AbcTokenizer,
        request: TuneRequest,
        max_new_tokens: int | None = None,
        *,
        prompt_length: int | None = None,
        resample: bool = True,
    ) -> None:
        super().__init__(tokenizer, request, max_new_tokens, prompt_length)
        self.resample, self.end_id = resample, tokenizer.eos_token_id
        self.missed: list[str] = []
        self.pressure, self.bar_start = steering.Pressure(), 0
        self.check_limit()

    def steps(self) -> Steps[None]:
        yield from self.write_head()
        for index in range(self.plan.counts.start):
            yield from self.open_section(index)
            source = self.plan.source(index)
            if source is not None and index >= len(self.request.opening.sections):
                self._repeat(self.sections[source])
            else:
                self.write_given(index)
                yield from self._compose(index)
        self.ids.append(self.end_id)
        for miss in self.missed:
            warnings.warn(miss, stacklevel=2)

    def outcome(self) -> tuple[Tune | None, str]:
        bars = [
            replace(bar, events=list(map(replace, bar.events)))
            for section in self.sections
            for bar in section.bars
        ]
        return Tune(bars, self.request.credits), STOP

    def open_section(self, index: int) -> Steps[None]:
        self.sections.append(Section())
        if index and counts_sections(self.placement):
            self.say(code("SECS", self.plan.counts.start - index))
        if self.placement != "GP":
            yield from self.write_codes(index)

    def write_given(self, index: int) -> None:
        """The bars of the opening that have their bar line."""
        opening = self.request.opening
        if index < len(opening.sections):
            bars = list(zip(opening.sections[index], opening.texts[index], strict=True))
            is_last = index == len(opening.sections) - 1
            for bar, text in bars[:-1] if is_last and opening.is_open else bars:
                self.count_down()
                ends_opening = is_last and len(self.sections[-1].bars) + 1 == self.written_bars(index)
                self._keep(bar, text._replace(closing=self._closing(bar)) if ends_opening else text, text)
                self.say("".join(self.sections[-1].written[-1]))
            self.first_new = len(self.ids)

    def _repeat(self, source: Section) -> None:
        for number, (bar, text, canonical) in enumerate(
            zip(source.bars, source.written, source.canonical, strict=True)
        ):
            self.count_down()
            if number == 0:
                text = text._replace(opening="|:" * bar.opens)
            if number == len(source.bars) - 1:
                text = text._replace(closing=self._closing(bar))
            self._keep(bar, text, canonical)
            self.say("".join(text))

    def _compose(self, index: int) -> Steps[None]:
        """The rest of a section; of several tries, the first that meets its aims, or else the nearest."""
        section, total, aims = self.sections[index], self.written_bars(index), list(self._aims(index))
        start, given, symbol, best = len(self.ids), len(section.bars), self.symbol, None
        self.pressure.nats = max((steering.first_pressure(aim) for aim in aims), default=0)
        within_reach = all(aim.accepted[-1] >= steering.LOWEST_IN_REACH for aim in aims)
        for _ in range(_SECTION_TRIES if self.resample and within_reach and given < total else 1):
            del self.ids[start:], section.bars[given:], section.written[given:], section.canonical[given:]
            self.symbol = symbol
            while len(section.bars) < total:
                yield from self._bar(index, total, aims)
            score = (
                len(steering.misses(aims, section.canonical)),
                steering.drift(aims, section.canonical, total),
            )
            if best is None or score < best[0]:
                best = (
                    score,
                    self.ids[start:],
                    Section(section.bars[:], section.written[:], section.canonical[:]),
                )
            if not score[0]:
                break
        assert best
        _, self.ids[start:], self.sections[index] = best
        for aim, level in steering.misses(aims, self.sections[index].canonical):
            self.missed.append(
                f"sections {aim.section + 1} and {index + 1} came out alike at level {level}, not {aim.level}"
            )

    def _aims(self, index: int) -> Iterator[steering.Aim]:
        for earlier, level in enumerate(self.plan.levels[index]):
            asked = self.request.plan.levels[index][earlier]
            is_models_own = len(asked) >= len(ANY_LEVEL) - 1
            source = self.plan.source(earlier)
            is_said = source is not None and (
                is_models_own or len(asked) > 1 or level == self.plan.levels[index][source]
            )
            if not is_said and (level.start in VARIATION or not is_models_own):
                aim = steering.aim_at(earlier, self.sections[earlier].canonical, level.start, asked)
                yield aim._replace(accepted=ANY_LEVEL) if is_models_own else aim

    def bias(self) -> dict[int, float]:
        return {
            IDS[token]: nats for token, nats in self.pressure.bias(len(self.ids) - self.bar_start).items()
        }

    def _bar(self, index: int, total: int, aims: list[steering.Aim]) -> Steps[None]:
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
        self._keep(bar, BarText(sign, chosen.music, slot.closing), chosen.canonical)
        if slot.shape.upbeat:
            self.upbeat = bar.length % slot.shape.length

    def _best_candidate(self, slot: _Slot, total: int, aims: list[steering.Aim]) -> Steps[_Candidate]:
        """The first candidate that keeps the section on course or does its share of the way back, or the best."""
        done, pressure = self.sections[-1].canonical, self.pressure

        def drift(candidate: _Candidate) -> float:
            return steering.drift(aims, [*done, candidate.canonical], total)

        enough = steering.drift(aims, done, total) * (1 - 1 / (total - len(done)))
        copies = sorted(self._copies(aims, len(done), slot), key=drift)[:1]
        by_chance = steering.drift(aims, done, total, next_by_chance=True)
        if copies and by_chance > enough and drift(copies[0]) <= (enough if self.resample else by_chance):
            return copies[0]
        candidates = copies if self.resample else []
        too_like = [aim for aim in aims if aim.level in CONTRAST]
        for attempt in range(_BAR_TRIES if self.resample else 1):
            # Every other try starts as the earlier section's bar does, and for longer each time.
            shared = []
            if copies and attempt % 2 and len(copies[0].music) + RESUMED_BAR_COST <= slot.tokens:
                shared = _whole_figures(copies[0].events[: len(copies[0].events) * attempt // _BAR_TRIES])
            self.heat = attempt * _HEAT
            pressure.aim(too_like, len(done))
            del self.ids[self.bar_start :]
            candidate = yield from self._sample(slot._replace(given=slot.given or shared))
            candidates = [candidate, *candidates]
            if drift(candidate) <= enough:
                pressure.change(-_RELIEF)
                break
            too_like = [
                aim for aim in aims if steering.overshoot(aim, [*done, candidate.canonical], total) > 0
            ]
            pressure.change(_PUSH * bool(too_like))
        return min(candidates, key=drift)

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
        closing = self._closing(Bar(close=END_REPEAT if opens else "")) if is_last else BAR_LINE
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
            bool(given and given[-1].pitches and given[-1].written < QUARTER and not given[-1].tuplet),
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

    def _closing(self, bar: Bar) -> str:
        """The sign after the last bar of the current section."""
        if bar.close == END_REPEAT:
            return REPEAT_END
        return TUNE_END if len(self.sections) == self.plan.counts.start else SECTION_END

    def count_down(self) -> None:
        done = len(self.sections[-1].bars)
        if done and counts_bars(self.placement):
            self.say(code("BARS", min(self.written_bars(len(self.sections) - 1) - done, MOST_BARS)))

    def _keep(self, bar: Bar, written: BarText, canonical: BarText) -> None:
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
