"""An independent judge of generated tunes. It shares no code with the product, and reads only what is generated."""

import re
from fractions import Fraction

_EVENT = re.compile(r"(\(3)|([<>])|(?:[\^_=]*[A-Ga-g][,']*|z)(\d*)(/?)(\d*)|[ -]|(.)")


def header(abc):
    return dict(re.findall(r"(?m)^([KLM]):(.*)$", abc))


def section_texts(abc):
    body = abc[abc.index("\n", abc.index("K:")) :].replace("\n", "")
    return [text.strip() for text in re.split(r"\|\||\|\]", body) if text.strip()]


def bar_lengths(abc):
    """For each section, the length of each bar as a share of the meter."""
    scale = Fraction(header(abc)["L"]) / Fraction(header(abc)["M"])
    return [[_length(bar) * scale for bar in section.split("|")] for section in section_texts(abc)]


def _length(bar):
    total, in_triplet = Fraction(0), 0
    for match in _EVENT.finditer(re.sub(r'"[^"]*"', "", bar)):
        triplet, _, times, slash, divisor, stray = match.groups()
        assert not stray, bar
        if triplet:
            in_triplet = 3
        elif times is not None:  # a dotted pair lasts as long as its two written lengths
            length = Fraction(int(times or 1), int(divisor or 2) if slash else 1)
            total += length * Fraction(2, 3) if in_triplet else length
            in_triplet = max(0, in_triplet - 1)
    return total


def is_filled(section):
    """Every bar is full, except an upbeat and the last bar that completes it."""
    if len(section) > 1 and section[0] < 1:
        return section[0] + section[-1] == 1 and all(bar == 1 for bar in section[1:-1])
    return all(bar == 1 for bar in section)


def level(one, other):
    row = list(range(len(other) + 1))
    for i, a in enumerate(one, 1):
        diagonal, row[0] = row[0], i
        for j, b in enumerate(other, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (a != b))
    return round(10 * (1 - row[-1] / max(len(one), len(other))))
