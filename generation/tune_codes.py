"""Writes a tune's control codes and header, and keeps count of what the rest of the tune will cost."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from ritornello.generation import rhythms
from ritornello.generation.abc_text import AbcWriter
from ritornello.generation.plan import only
from ritornello.generation.request import TuneRequest
from ritornello.generation.writer import Steps
from ritornello.notation.abc.writer import BarText, header_text
from ritornello.notation.form_request import MOST_BARS, REPEAT
from ritornello.notation.score import Bar, Context
from ritornello.notation.theory import MODES, Key, Meter
from ritornello.tokenization.abc_tokenizer import AbcTokenizer
from ritornello.tokenization.control_codes import code, counts_bars, counts_sections

_METERS = [
    Meter(*pair) for pair in ((2, 2), (3, 2), (2, 4), (3, 4), (4, 4), (6, 4), (3, 8), (6, 8), (9, 8), (12, 8))
]
_KEYS = [Key(fifths, mode) for fifths in range(-7, 8) for mode in MODES]
UPBEAT_COST = 10
"""What the odd lengths of an upbeat and of the bar that completes it can add to a section."""
_SIGNS_COST = 3  # a section's closing sign, and a repeat sign before it
RESUMED_BAR_COST = 16
"""Enough to finish a bar from anywhere inside it."""


@dataclass
class Section:
    """Its bars so far; the text that was written for each; and each one's canonical text."""

    bars: list[Bar] = field(default_factory=list)
    written: list[BarText] = field(default_factory=list)
    canonical: list[BarText] = field(default_factory=list)


@lru_cache(maxsize=64)
def _headers(context: Context, has_key: bool, has_meter: bool) -> dict[str, Context]:
    """Each header that the model may choose, by its text."""
    choices = product([context.meter] if has_meter else _METERS, [context.key] if has_key else _KEYS)
    contexts = (context._replace(key=key, meter=meter) for meter, key in choices)
    return {header_text(one): one for one in contexts}


def _dearest(headers: Iterable[tuple[str, Context]]) -> Iterable[Context]:
    """The longest header of each meter. If those fit a limit, all do."""
    return {context.meter: context for _, context in sorted(headers, key=lambda pair: len(pair[0]))}.values()


class CodeWriter(AbcWriter):
    """The model completes the codes and the header, among values that leave a way to finish."""

    def __init__(
        self,
        tokenizer: AbcTokenizer,
        request: TuneRequest,
        max_new_tokens: int | None,
        prompt_length: int | None,
    ) -> None:
        super().__init__(tokenizer.build_inputs_with_special_tokens([]))
        self.placement, self.request = tokenizer.placement, request
        self.plan = copy.deepcopy(request.plan)
        self.context = Context(request.key or Key(), request.meter or Meter(4, 4), request.tempo)
        self.sections: list[Section] = []
        opening = request.opening.sections
        is_closed = opening and (len(opening[0]) > 1 or not request.opening.is_open)
        self.upbeat = opening[0][0].length % self.context.meter.length if is_closed else 0
        self.symbol = request.opening.symbol and f'"{request.opening.symbol}"'  # given, and not yet written
        self.limit = math.inf
        self._start = len(self.ids)
        self._prompt = prompt_length or self._prompt_length()
        if max_new_tokens is not None:
            self.limit = self._prompt + max_new_tokens

    def check_limit(self) -> None:
        if self.spare() < 0:
            needed = self.limit - self._prompt - self.spare()
            raise ValueError(
                f"this tune needs room for {needed:.0f} new tokens, and the limit is {self.limit - self._prompt:.0f}"
            )

    def _prompt_length(self) -> int:
        """A lower bound on `first_new`, known before anything is written."""
        request = self.request
        if request.opening.sections or request.key:
            given = sum(len("".join(text)) for texts in request.opening.texts for text in texts)
            head = self._code_count(range(self.plan.counts.start)) if self.placement == "GP" else 0
            return self._start + 1 + head + len(header_text(self.context)) + max(0, given - 3)
        asked = request.asked
        head = self._code_count(range(len(asked.bars))) if self.placement == "GP" else 0
        return self._start + bool(asked.sections) + head

    def _code_count(self, sections: Sequence[int]) -> int:
        return sum(index + 1 + bool(index and counts_sections(self.placement)) for index in sections)

    def written_bars(self, index: int) -> int:
        """The least number of written bars in a section."""
        source = self.plan.source(index)
        given = self.request.opening.sections[index : index + 1]
        if given and given[0][-1].close:
            return len(given[0])
        if source is not None:
            return self.written_bars(source)
        return self.plan.bars[index].start + bool(self.request.asked.full_bars and self.upbeat_of(index))

    def upbeat_of(self, index: int) -> int:
        """A section's upbeat, in ticks: its own if it is given, or else the tune's."""
        opening = self.request.opening
        if index < len(opening.sections):
            section = opening.sections[index]
            is_open = opening.is_open and index == len(opening.sections) - 1 and len(section) == 1
            if not is_open:
                return section[0].length % self.context.meter.length
            if section[0].length > self.upbeat:
                return 0
        return self.upbeat if self.request.asked.full_bars or self.plan.bars[index].start > 1 else 0

    def bar_cost(self) -> int:
        """The fewest tokens in a full bar."""
        meter = self.context.meter
        shape = rhythms.BarShape(
            meter, meter.length, rhythms.HAS_SYMBOL if self.request.chords else rhythms.NO_SYMBOLS
        )
        return rhythms.start(rhythms.Place(shape)).cost

    def spare(self, count: int | None = None) -> float:
        """The tokens left over if every bar still to write were as short as it can be."""
        if self.limit == math.inf:
            return math.inf
        sections = range(count or self.plan.counts.start)
        total = self._start + 1 + self._code_count(sections) + len(header_text(self.context)) + 1
        total += len(self.symbol) * len(sections)
        for index in sections:
            source = self.plan.source(index)
            total += self._section_cost(
                index if source is None or index < len(self.request.opening.sections) else source
            )
        return self.limit - total

    def _section_cost(self, index: int) -> int:
        opening, bars = self.request.opening, self.written_bars(index)
        texts = self.sections[index].written if index < len(self.sections) else []
        extra = 0
        if index < len(opening.texts) and len(texts) < len(opening.texts[index]):
            texts = opening.texts[index]
            extra = RESUMED_BAR_COST * (opening.is_open and index == len(opening.texts) - 1)
        if len(texts) < bars or extra:
            ties = rhythms.COSTS[rhythms.TIED_PITCH] - 1 if texts and texts[-1].music.endswith("-") else 0
            extra += ties + (UPBEAT_COST if self.upbeat_of(index) else 0) // (2 if texts else 1)
        so_far = sum(len("".join(text)) for text in texts)
        signs = _SIGNS_COST if opening.sections else len(texts) < bars
        return (
            so_far
            + (bars - len(texts)) * self.bar_cost()
            + extra
            + signs
            + (bars - 1) * counts_bars(self.placement)
        )

    def write_head(self) -> Steps[None]:
        """Everything before the first section."""
        plan, asked = self.plan, self.request.asked
        choices = [count for count in plan.counts if self.spare(count) >= 0]
        count = yield from self._pick_code("SECS", choices or [plan.counts.start])
        plan.counts = only(count)
        self._mark_given(bool(asked.sections))
        if self.placement == "GP":
            for index in range(count):
                yield from self.write_codes(index)
                self._mark_given(index < len(asked.bars))
        headers = _headers(self.context, bool(self.request.key), bool(self.request.meter))
        if self.limit < math.inf and not all(map(self._fits_header, _dearest(headers.items()))):
            headers = {text: context for text, context in headers.items() if self._fits_header(context)}
        self.context = headers[(yield from self.choose(tuple(headers)))]
        self._mark_given(bool(self.request.key))
        self.head = len(self.ids)

    def write_codes(self, index: int) -> Steps[None]:
        """A section's levels, then its bars."""
        plan = self.plan
        for earlier in range(index):
            levels = plan.level_choices(index, earlier)
            if self.symbol and index == len(self.request.opening.sections):  # a repeat could not take it
                levels = [level for level in levels if level not in REPEAT]
            asked = plan.levels[index][earlier]
            levels = [level for level in levels if self._fits(plan.levels[index], earlier, level)] or [
                asked.start
            ]
            plan.levels[index][earlier] = only((yield from self._pick_code("SIM", levels)))
        tiers = (
            [bars for bars in tier if self._fits(plan.bars, index, bars)] for tier in plan.bar_choices(index)
        )
        choices = next(filter(None, tiers), [plan.bars[index].start])
        if len(choices) == 1:
            plan.bars[index] = only(choices[0])
            self.say(code("BARS", min(self.written_bars(index), MOST_BARS)))
        else:
            plan.bars[index] = only((yield from self._pick_code("BARS", choices)))

    def _pick_code(self, kind: str, values: Sequence[int]) -> Steps[int]:
        codes = {code(kind, value): value for value in values}
        return codes[(yield from self.pick(codes))]

    def _fits(self, ranges: list[range], index: int, value: int) -> bool:
        before, ranges[index] = ranges[index], only(value)
        fits = self.spare() >= 0
        ranges[index] = before
        return fits

    def _fits_header(self, context: Context) -> bool:
        self.context = context
        return self.spare() >= 0

    def _mark_given(self, is_given: bool) -> None:
        if is_given:
            self.first_new = len(self.ids)
