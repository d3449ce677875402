"""Writes a tune that has the sections, bars, beats and similarities that were asked for."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

from ritornello.generation import steering
from ritornello.generation.bar_writer import BarWriter
from ritornello.generation.request import TuneRequest
from ritornello.generation.tune_codes import Section
from ritornello.generation.writer import STOP, Steps
from ritornello.notation import Tune
from ritornello.notation.form_request import ANY_LEVEL, VARIATION
from ritornello.tokenization.abc_tokenizer import AbcTokenizer
from ritornello.tokenization.control_codes import section_countdown

_SECTION_TRIES, _PLAIN_TRIES = 6, 2


class TuneWriter(BarWriter):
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
        super().__init__(tokenizer, request, max_new_tokens, prompt_length, resample=resample)
        self.end_id = tokenizer.eos_token_id
        self.missed: list[str] = []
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
        self.say(section_countdown(self.placement, index, self.plan.counts.start))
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
                self.keep(bar, text._replace(closing=self.closing(bar)) if ends_opening else text, text)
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
                text = text._replace(closing=self.closing(bar))
            self.keep(bar, text, canonical)
            self.say("".join(text))

    def _compose(self, index: int) -> Steps[None]:
        """The rest of a section; of several tries, the first that meets its aims, or else the nearest."""
        section, total, aims = self.sections[index], self.written_bars(index), list(self._aims(index))
        start, given, symbol, best = len(self.ids), len(section.bars), self.symbol, None
        self.pressure.nats = max((steering.first_pressure(aim) for aim in aims), default=0)
        within_reach = all(aim.accepted[-1] >= steering.LOWEST_IN_REACH for aim in aims)
        needs_density = any(aim.accepted[-1] <= steering.LOWEST_IN_REACH for aim in aims) or not self.resample
        for attempt in range(_SECTION_TRIES if self.resample and within_reach and given < total else 1):
            self.pressure.may_thicken = needs_density or attempt >= _PLAIN_TRIES
            del self.ids[start:], section.bars[given:], section.written[given:], section.canonical[given:]
            self.symbol = symbol
            while len(section.bars) < total:
                yield from self.write_bar(index, total, aims)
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
