"""A form as someone asks for it: in a musician's letters, or in TunesFormer's control codes."""

import re
from dataclasses import dataclass, field

from ritornello.notation.abc.grammar import CONTROL_CODE

MOST_SECTIONS, MOST_BARS, TOP_LEVEL = 8, 32, 10
ANY_LEVEL, CONTRAST, VARIATION, REPEAT = range(11), range(5), range(5, 10), range(10, 11)

_USUAL_BARS = 8
_SECTION = re.compile(r"([A-Z])('*)(\d{0,9})('*)")
_PRIMES = str.maketrans({"\u2019": "'", "\u2032": "'", "\u2033": "''", '"': "''", " ": "", "-": ""})


@dataclass
class FormRequest:
    """What is fixed of a form. The lists cover its first sections, and may stop short.

    Attributes:
        sections: How many there are, if that is fixed.
        bars: The bars of each section.
        levels: For each section, the similarity levels allowed against each earlier one.
        full_bars: `bars` counts full bars, as a musician does, rather than written bars.
    """

    sections: int | None = None
    bars: list[int] = field(default_factory=list)
    levels: list[list[range]] = field(default_factory=list)
    full_bars: bool = False


def read_form(text: str) -> FormRequest:
    """Letters such as `AABA` or `A9A'9B12`, or control codes in the global placement's order.

    >>> read_form("A4A'4B").bars
    [4, 4, 8]
    """
    if not isinstance(text, str):
        raise TypeError(f"a form is text such as 'AABA', not {type(text).__name__}")
    return _read_codes(text) if CONTROL_CODE.search(text) else _read_letters(text)


def _read_letters(text: str) -> FormRequest:
    letters = text.strip().translate(_PRIMES)
    if not letters or _SECTION.sub("", letters):
        raise ValueError(
            f"a form is capital letters, each with any primes and bars, as in AABA or A9A'9B12; not {text!r}"
        )
    sections = [
        (letter, len(one + two), int(bars or _USUAL_BARS))
        for letter, one, bars, two in _SECTION.findall(letters)
    ]
    _check("sections in a form", len(sections), 1, MOST_SECTIONS)
    request = FormRequest(len(sections), full_bars=True)
    for index, (letter, primes, bars) in enumerate(sections):
        _check("bars in a section", bars, 1, MOST_BARS)
        request.bars.append(bars)
        request.levels.append(
            [
                CONTRAST if other != letter else REPEAT if marks == primes else VARIATION
                for other, marks, _ in sections[:index]
            ]
        )
    return request


def _read_codes(text: str) -> FormRequest:
    if CONTROL_CODE.sub("", text).strip():
        raise ValueError(f"a form in control codes holds nothing else, not {text!r}")
    request = FormRequest()
    for match in CONTROL_CODE.finditer(text):
        kind, value, index = match[1], int(match[2][:9]), len(request.bars)
        if kind == "SECS":
            if request.sections or request.levels:
                raise ValueError(f"{match[0]} must be the first code, and the only one of its kind")
            request.sections = _check("sections in a form", value, 1, MOST_SECTIONS)
            continue
        if index == (request.sections or MOST_SECTIONS):
            raise ValueError(f"{match[0]} is a code for section {index + 1} of {index}")
        if len(request.levels) == index:
            request.levels.append([])
        levels = request.levels[index]
        if kind == "BARS":
            request.bars.append(_check("bars in a section", value, 1, MOST_BARS))
        elif len(levels) == index:
            raise ValueError(f"{match[0]} is one too many: section {index + 1} has {index} before it")
        else:
            levels.append(range(_check("as a similarity level", value, 0, TOP_LEVEL), value + 1))
    for index, levels in enumerate(request.levels):
        levels += [ANY_LEVEL] * (index - len(levels))
    return request


def _check(what: str, value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise ValueError(f"there can be {least} to {most} {what}, not {value}")
    return value
