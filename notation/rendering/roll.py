"""A performance's piano roll, in rows like the lines of a score."""

import math
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ritornello.notation import limits
from ritornello.notation.performance import Performance
from ritornello.notation.rendering.sheet import WIDTH, Sheet, row

NOTES, SECONDS = 200_000, 2 * 3600

_ROW_SECONDS, _TICK_SECONDS = 30, 5
_LEFT, _RIGHT, _TOP, _BOTTOM, _KEY_HEIGHT = 44, 24, 8, 26, 4
_GAP = 0.6  # between a note and its repetition
_BLACK_KEYS = (1, 3, 6, 8, 10)
_SOFT, _LOUD = np.array([150, 195, 230]), np.array([8, 40, 100])


def roll(performance: Performance) -> Sheet:
    """Time starts at 0, as in the sound. Louder notes are darker."""
    notes, seconds = performance.notes, performance.seconds
    limits.check(seconds, SECONDS, "seconds in a piano roll")
    count = math.ceil(seconds / _ROW_SECONDS) or 1
    span = math.ceil(seconds / count / _TICK_SECONDS) * _TICK_SECONDS or _TICK_SECONDS
    onsets, ends = notes["onset"], notes["onset"] + notes["duration"]
    limits.check((np.ceil(ends / span) - onsets // span).sum(), NOTES, "notes in a piano roll")
    pitches = notes["pitch"].tolist() or [60]
    keys = range(max(max(pitches) + 2, min(pitches) + 12), min(pitches) - 3, -1)
    rows = [
        _row(notes[(onsets < start + span) & (ends > start)], keys, start, span)
        for start in range(0, math.ceil(seconds) or 1, span)
    ]
    caption = f"{len(notes):,} {'note' if len(notes) == 1 else 'notes'} \u00b7 {_clock(round(seconds))}"
    return Sheet("", caption, rows, Element("defs"))


def _row(notes: np.ndarray, keys: range, start: int, span: int) -> Element:
    width, height = WIDTH - _LEFT - _RIGHT, len(keys) * _KEY_HEIGHT
    picture = row(_TOP + height + _BOTTOM)
    grid = SubElement(picture, "g", {"font-family": "sans-serif", "font-size": "12", "fill": "#555"})

    def across(seconds: float) -> float:
        return _LEFT + width * min(max(seconds - start, 0), span) / span

    def down(pitch: int) -> int:
        return _TOP + keys.index(pitch) * _KEY_HEIGHT

    _box(grid, _LEFT, _TOP, width, height, "#fbfaf7")
    for pitch in keys:
        if pitch % 12 in _BLACK_KEYS:
            _box(grid, _LEFT, down(pitch), width, _KEY_HEIGHT, "#f0eee8")
        elif pitch % 12 == 0:
            _box(grid, _LEFT, down(pitch) + _KEY_HEIGHT, width, 0.5, "#c9c5ba")
            _text(grid, _LEFT - 6, down(pitch) + 6, f"C{pitch // 12 - 1}", "end")
    for tick in range(start, start + span + 1, _TICK_SECONDS):
        _box(grid, across(tick), _TOP, 0.5, height, "#c9c5ba")
        _text(grid, across(tick), _TOP + height + 15, _clock(tick), "middle")
    boxes = SubElement(picture, "g", {"class": "notes"})
    for onset, pitch, duration, velocity in notes.tolist():
        colour = "#" + bytes((_SOFT + (_LOUD - _SOFT) * velocity // 127).tolist()).hex()
        left = across(onset)
        _box(boxes, left, down(pitch), max(across(onset + duration) - left - _GAP, 1), _KEY_HEIGHT, colour)
    return picture


def _box(parent: Element, x: float, y: float, width: float, height: float, colour: str) -> None:
    SubElement(
        parent, "rect", x=f"{x:.1f}", y=f"{y:g}", width=f"{width:.1f}", height=f"{height:g}", fill=colour
    )


def _text(parent: Element, x: float, y: float, text: str, anchor: str) -> None:
    SubElement(parent, "text", {"text-anchor": anchor}, x=f"{x:.1f}", y=f"{y:g}").text = text


def _clock(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"
