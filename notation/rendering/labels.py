"""The letters that a musician gives to sections: A, B, A'."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from ritornello.notation.form import Form, section_slices
from ritornello.notation.form_request import CONTRAST, REPEAT
from ritornello.notation.score import Bar


def section_labels(bars: Sequence[Bar], form: Form) -> list[str]:
    """Each section is named after the earlier one that it is most like. A lone upbeat has no name."""
    labels: list[str] = []
    versions: Counter[str] = Counter()
    for section, levels in zip(section_slices(bars), form.similarity, strict=True):
        first = bars[section.start]
        if section.stop - section.start == 1 and first.length < first.meter.length and first is not bars[-1]:
            labels.append("")
            continue
        earlier = [pair for pair in zip(levels, labels, strict=True) if pair[1]]
        level, label = max(earlier, key=lambda pair: pair[0], default=(0, ""))
        if level not in REPEAT:
            rounds, place = divmod(len(versions), len(ascii_uppercase))
            letter = ascii_uppercase[place] * (rounds + 1) if level in CONTRAST else label.rstrip("'")
            label = letter + "'" * versions[letter]
            versions[letter] += 1
        labels.append(label)
    return labels
