"""Whether a tune has the form that was asked for: the four measures of Wu and Sun (2023)."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ritornello.evaluation.pieces import Input, only_piece, read_pieces
from ritornello.notation import NotationError, Tune
from ritornello.notation.form import section_slices
from ritornello.notation.form_request import ANY_LEVEL, FormRequest, read_form
from ritornello.notation.score import Bar

FORM_MEASURES = ("bar_length", "bar_number", "section_number", "similarity")


def form_accuracy(tune: Input | None, form: str | None = None) -> dict[str, Any]:
    """Compare one tune with a form.

    Args:
        tune: A path, bytes, ABC text or a `Tune`. `None` is a failed tune, and scores 0 on all that is asked.
        form: Letters (`"AABA"`), which speak of the tune as it is heard, with repeats played and upbeats not
            counted; or control codes (`"[SECS_2][BARS_8][SIM_3][BARS_8]"`), which speak of it as written.

    Returns:
        Four shares from 0 to 1, each `None` if the form does not ask for it. `bar_length`: of bars that fill
        the meter (`None` in free meter). `bar_number`: of sections with the right number of bars.
        `section_number`: 1 or 0. `similarity`: of pairs of sections at the right level. And `levels`: the
        asked and the measured level of each pair for which one exact level was asked.

    >>> form_accuracy("M:2/4\\nL:1/4\\nK:C\\nCD|EF||GA|B||", "A2B2")["bar_length"]
    0.75
    """
    request = FormRequest() if form is None else read_form(form)
    bar_length: float | None = 0.0
    bars: list[int] = []
    levels: list[list[int]] = []
    if tune is not None:
        music = only_piece(read_pieces(tune, tunes=True))
        if not isinstance(music, Tune):
            raise NotationError("not written music", "form is measured on ABC or a score")
        bar_length = _share(_filled_bars(music))
        if request.full_bars:
            music = music.written_out()
        bars = [len(section) - (request.full_bars and _has_upbeat(section)) for section in _sections(music)]
        levels = music.form.similarity if request.levels else []
    pairs = [
        (allowed, levels[later][earlier] if later < len(levels) else None)
        for later, row in enumerate(request.levels)
        for earlier, allowed in enumerate(row)
        if allowed != ANY_LEVEL
    ]
    return {
        "bar_length": bar_length,
        "bar_number": _share([bars[at : at + 1] == [asked] for at, asked in enumerate(request.bars)]),
        "section_number": float(len(bars) == request.sections) if request.sections else None,
        "similarity": _share([level in allowed for allowed, level in pairs]),
        "levels": [
            [allowed[0], level] for allowed, level in pairs if len(allowed) == 1 and level is not None
        ],
    }


def _share(outcomes: Sequence[bool]) -> float | None:
    return fmean(outcomes) if outcomes else None


def _sections(tune: Tune) -> list[Sequence[Bar]]:
    return [tune.bars[section] for section in section_slices(tune.bars)]


def _is_short(bar: Bar) -> bool:
    return bar.length < bar.meter.length


def _has_upbeat(section: Sequence[Bar]) -> bool:
    return len(section) > 1 and _is_short(section[0])


def _split_by_endings(section: Sequence[Bar]) -> list[int]:
    """Where endings start in the middle of a bar: the places of the halves that add up."""
    endings = [place for place, bar in enumerate(section) if bar.ending]
    if not endings or not endings[0]:
        return []
    before = section[endings[0] - 1]
    halves = [place for place in endings if before.length + section[place].length == before.meter.length]
    return [endings[0] - 1, *halves] if halves else []


def _filled_bars(tune: Tune) -> list[bool]:
    """For each bar in a meter, whether it is full, an upbeat, or a last bar that an upbeat completes."""
    sections, filled = _sections(tune), []
    for at, section in enumerate(sections):
        # A section can run on into its own start, the next section's or the tune's. An upbeat before a
        # repeat sign is a section of its own.
        others = [sections[0], section, *sections[at + 1 : at + 2]]
        if at and len(sections[at - 1]) == 1:
            others.append(sections[at - 1])
        upbeats = [other[0] for other in others if _is_short(other[0])]
        split = _split_by_endings(section)
        for place, bar in enumerate(section):
            is_last = place == len(section) - 1 or bool(bar.close or section[place + 1].ending[:1] > (1,))
            is_upbeat = place == 0 and _is_short(bar) and bar is not tune.bars[-1]
            completes = any(bar.length + up.length == bar.meter.length for up in upbeats if up is not bar)
            if bar.meter.beats:
                filled.append(
                    bar.length == bar.meter.length or is_upbeat or (is_last and completes) or place in split
                )
    return filled
