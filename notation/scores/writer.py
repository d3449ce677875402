"""Tunes and performances to MusicXML 4.0."""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ritornello.notation.errors import NotationError
from ritornello.notation.performance import Performance
from ritornello.notation.repeats import strains
from ritornello.notation.score import END_REPEAT, Bar, Context, Event
from ritornello.notation.scores.chord_kinds import KINDS
from ritornello.notation.scores.slices import staves
from ritornello.notation.theory import CHORD_SYMBOL, LETTERS, MODE_NAMES, QUARTER, WHOLE, Pitch
from ritornello.notation.tune import Tune

_TYPES = (
    "long",
    "breve",
    "whole",
    "half",
    "quarter",
    "eighth",
    "16th",
    "32nd",
    "64th",
    "128th",
    "256th",
    "512th",
    "1024th",
)
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def musicxml_bytes(music: Tune | Performance) -> bytes:
    score = Element("score-partwise", version="4.0")
    parts: Sequence[Sequence[Bar]]
    if isinstance(music, Tune):
        parts = [(music.written_out() if music.order else music).bars]  # MusicXML has no order of parts
        _add(_add(score, "work"), "work-title", music.title)
        identification = _add(score, "identification")
        for composer in (text for letter, text in music.credits if letter == "C"):
            _add(identification, "creator", composer, type="composer")
    else:
        parts = staves(music)
    names = _add(score, "part-list")
    for number, bars in enumerate(parts, 1):
        _add(_add(names, "score-part", id=f"P{number}"), "part-name")
        _Part(_add(score, "part", id=f"P{number}"), bars).write()
    return ElementTree.tostring(score, encoding="utf-8", xml_declaration=True)


def _add(parent: Element, tag: str, text: object = None, /, **attributes: str) -> Element:
    child = ElementTree.SubElement(
        parent, tag, {name: _NOT_XML.sub("", value) for name, value in attributes.items()}
    )
    child.text = None if text is None else _NOT_XML.sub("", str(text))
    return child


def _note_values(event: Event) -> Iterator[tuple[int, str, bool, Fraction]]:
    """The tied notes that make up an event: each one's ticks, type, dot and tuplet ratio."""
    ratio = Fraction(event.tuplet.notes, event.tuplet.time) if event.tuplet else Fraction(1)
    odd = Fraction(event.written, WHOLE).denominator
    odd //= odd & -odd
    implied = Fraction(odd, 1 << (odd.bit_length() - 1))  # a length such as 2/3, with no tuplet sign
    left, ratio = event.written * implied, ratio * implied
    for index, name in enumerate(_TYPES):
        value = 4 * WHOLE >> index
        while left >= value:
            dotted = left == 3 * value // 2
            taken = left if dotted else value
            yield int(taken / ratio), name, dotted, ratio
            left -= taken
    if left:
        raise NotationError("a note too short for MusicXML")


class _Part:
    def __init__(self, element: Element, bars: Sequence[Bar]) -> None:
        self.element, self.bars = element, bars
        self.tick = math.gcd(
            QUARTER, *(value[0] for bar in bars for event in bar.events for value in _note_values(event))
        )
        self.context: Context | None = None
        self.tied: set[int] = set()

    def write(self) -> None:
        bars = self.bars
        endings = {id(ending[-1]): ending[0].ending for strain in strains(bars) for ending in strain.endings}
        has_upbeat = bars[0].length < bars[0].meter.length
        for number, bar in enumerate(bars, not has_upbeat):
            measure = _add(self.element, "measure", number=str(number))
            if bar.length != bar.meter.length:
                measure.set("implicit", "yes")
            if bar.opens or bar.ending:
                line = _add(measure, "barline", location="left")
                if bar.ending:
                    _add(line, "ending", number=", ".join(map(str, bar.ending)), type="start")
                if bar.opens:
                    _add(line, "repeat", direction="forward")
            for event, after in zip(bar.events, (*bar.events[1:], None), strict=True):
                self._event(
                    measure, event, ends_tuplet=not (after and after.tuplet and not after.tuplet.first)
                )
            if bar.close or id(bar) in endings:
                line = _add(measure, "barline", location="right")
                is_heavy = bar.close == END_REPEAT or bar is bars[-1]
                _add(
                    line,
                    "bar-style",
                    "light-heavy" if is_heavy else "light-light" if bar.close else "regular",
                )
                if id(bar) in endings:
                    _add(line, "ending", number=", ".join(map(str, endings[id(bar)])), type="stop")
                if bar.close == END_REPEAT:
                    _add(
                        line,
                        "repeat",
                        direction="backward",
                        **({"times": str(bar.passes)} if bar.passes > 2 else {}),
                    )

    def _event(self, measure: Element, event: Event, ends_tuplet: bool) -> None:
        if event.context != self.context:
            self._change(measure, event.context)
        if event.symbol:
            _harmony(measure, event.symbol)
        values = list(_note_values(event))
        for index, (ticks, name, dotted, ratio) in enumerate(values):
            is_last = index == len(values) - 1
            onward = {pitch.midi for pitch in (event.tied if is_last else event.pitches)}
            pitches: Sequence[Pitch | None] = event.pitches or (None,)
            for place, pitch in enumerate(pitches):
                note = _add(measure, "note")
                if place:
                    _add(note, "chord")
                _sound(note, pitch)
                _add(note, "duration", ticks // self.tick)
                ties = [
                    kind
                    for kind, held in (("stop", self.tied), ("start", onward))
                    if pitch and pitch.midi in held
                ]
                for kind in ties:
                    _add(note, "tie", type=kind)
                _add(note, "type", name)
                if dotted:
                    _add(note, "dot")
                if ratio != 1:
                    modification = _add(note, "time-modification")
                    _add(modification, "actual-notes", ratio.numerator)
                    _add(modification, "normal-notes", ratio.denominator)
                marks = [("tied", kind) for kind in ties]
                if event.tuplet and not place:
                    marks += [("tuplet", "start")] * (event.tuplet.first and not index)
                    marks += [("tuplet", "stop")] * (ends_tuplet and is_last)
                if marks:
                    _add(note, "notations").extend(Element(tag, type=kind) for tag, kind in marks)
            self.tied = onward

    def _change(self, measure: Element, new: Context) -> None:
        old, self.context = self.context, new
        if not old or old[:2] != new[:2]:
            attributes = _add(measure, "attributes")
            if not old:
                _add(attributes, "divisions", QUARTER // self.tick)
            if not old or old.key != new.key:
                key = _add(attributes, "key")
                _add(key, "fifths", new.key.fifths)
                _add(key, "mode", MODE_NAMES[new.key.mode])
            if not old or old.meter != new.meter:
                time = _add(attributes, "time")
                for tag, value in (
                    zip(("beats", "beat-type"), new.meter, strict=True)
                    if new.meter.beats
                    else [("senza-misura", None)]
                ):
                    _add(time, tag, value)
            if not old:
                clef = _add(attributes, "clef")
                _add(clef, "sign", "G")
                _add(clef, "line", 2)
        if not old or old.tempo != new.tempo:
            quarters = f"{new.tempo.per_minute * new.tempo.beat / QUARTER:g}"
            direction = _add(measure, "direction", placement="above")
            metronome = _add(_add(direction, "direction-type"), "metronome")
            _add(metronome, "beat-unit", "quarter")
            _add(metronome, "per-minute", quarters)
            _add(direction, "sound", tempo=quarters)


def _sound(note: Element, pitch: Pitch | None) -> None:
    if pitch is None:
        _add(note, "rest")
        return
    if pitch.step < 7:
        raise NotationError("a note below C0, which MusicXML cannot hold")
    element = _add(note, "pitch")
    _add(element, "step", LETTERS[pitch.step % 7])
    if pitch.sharps:
        _add(element, "alter", pitch.sharps)
    _add(element, "octave", pitch.step // 7 - 1)


def _harmony(measure: Element, symbol: str) -> None:
    match = CHORD_SYMBOL.fullmatch(symbol)
    assert match, "tunes hold only valid symbols"
    root, quality, bass = match.groups()
    harmony = _add(measure, "harmony")
    for tag, name in (("root", root), ("bass", bass)):
        if name:
            element = _add(harmony, tag)
            _add(element, f"{tag}-step", name[0])
            _add(element, f"{tag}-alter", name.count("#") - name[1:].count("b"))
        if tag == "root":
            _add(harmony, "kind", KINDS.get(quality, "other"), text=quality)
