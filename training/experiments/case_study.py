"""The case study of Wu and Sun (2023): a known tune's first section, continued under more and more codes."""

from typing import Any

from ritornello.notation import Tune, parse_abc
from ritornello.notation.form import similarity
from ritornello.tokenization.control_codes import code, section_codes
from ritornello.training.experiments.form_protocol import write

_HEADER = "L:1/8\nM:4/4\nK:G\n"
_SECTIONS = (  # Beethoven's Ode to Joy (1824)
    "B2 B2 c2 d2 | d2 c2 B2 A2 | G2 G2 A2 B2 | B3 A A4 ||",
    "B2 B2 c2 d2 | d2 c2 B2 A2 | G2 G2 A2 B2 | A3 G G4 ||",
    "A2 A2 B2 G2 | A2 Bc B2 G2 | A2 Bc B2 A2 | G2 A2 D4 ||",
    "B2 B2 c2 d2 | d2 c2 B2 A2 | G2 G2 A2 B2 | A3 G G4 |]",
)


def original() -> Tune:
    return parse_abc(_HEADER + " ".join(_SECTIONS))[0]


def bar_similarity(tune: Tune) -> list[list[float]]:
    """From 0 to 1, between each two bars' texts."""
    bars = [bar.music for section in tune.form.sections for bar in section]
    return [[similarity(one, other) / 10 for other in bars] for one in bars]


def continue_theme(compose: Any, tunes: int, seed: int) -> dict[str, Any]:
    """For each set of codes: the first valid tune, and the share with the original's sections and bars."""
    form = original().form
    count, sections = code("SECS", len(form.bars)), list(map(section_codes, form.bars, form.similarity))
    codes = {
        "The first bar code": sections[0],
        "And the section code": count + sections[0],
        "All codes": count + "".join(sections),
    }
    written = write(compose, [text + _HEADER + _SECTIONS[0] for text in codes.values()], tunes, seed)
    return {
        name: {
            "abc": next((tune.abc for tune in each if tune), None),
            "right": sum(bool(tune and tune.form.bars == form.bars) for tune in each) / tunes,
        }
        for name, each in zip(codes, written, strict=True)
    }
