"""TunesFormer's control codes, and the five places in which they can stand."""

from collections.abc import Sequence

from ritornello.notation import NotationError, Tune
from ritornello.notation.abc.writer import header_text
from ritornello.notation.form_request import MOST_BARS, MOST_SECTIONS, TOP_LEVEL

PLACEMENTS = ("GP", "SP", "SCP", "BCP", "SBCP")


def code(kind: str, value: int) -> str:
    return f"[{kind}_{value}]"


CODES = [
    *(code("SECS", count) for count in range(1, MOST_SECTIONS + 1)),
    *(code("BARS", count) for count in range(1, MOST_BARS + 1)),
    *(code("SIM", level) for level in range(TOP_LEVEL + 1)),
]


def counts_sections(placement: str) -> bool:
    """Whether each section opens with the number of sections that remain, itself included."""
    return placement in ("SCP", "SBCP")


def counts_bars(placement: str) -> bool:
    """Whether each bar opens with the number of bars that remain in its section, itself included."""
    return placement in ("BCP", "SBCP")


def section_countdown(placement: str, index: int, sections: int) -> str:
    """The code that opens a section, if any. The one before the header stands for the first section's."""
    return code("SECS", sections - index) if index and counts_sections(placement) else ""


def bar_countdown(placement: str, index: int, bars: int) -> str:
    """The code that opens a bar, if any. The section's own `BARS` code stands for the first bar's."""
    return code("BARS", min(bars - index, MOST_BARS)) if index and counts_bars(placement) else ""


def section_codes(bars: int, levels: Sequence[int]) -> str:
    return "".join(code("SIM", level) for level in levels) + code("BARS", bars)


def labelled_text(tune: Tune, placement: str) -> str:
    """A tune as the model sees it: canonical ABC with no titles or line breaks, and with its codes."""
    form = tune.form
    if len(form.bars) > MOST_SECTIONS:
        raise NotationError(f"more than {MOST_SECTIONS} sections, which no code can say", tune.title)
    if max(form.bars) > MOST_BARS:
        raise NotationError(f"a section of more than {MOST_BARS} bars, which no code can say", tune.title)
    codes = [section_codes(*section) for section in zip(form.bars, form.similarity, strict=True)]
    pieces = [code("SECS", len(codes)), *(codes if placement == "GP" else ())]
    pieces.append(header_text(tune.bars[0].events[0].context))
    for index, section in enumerate(form.sections):
        pieces.append(section_countdown(placement, index, len(codes)))
        if placement != "GP":
            pieces.append(codes[index])
        for number, bar in enumerate(section):
            pieces += bar_countdown(placement, number, len(section)), *bar
    return "".join(pieces)
