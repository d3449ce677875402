"""Tunes and performances to MusicXML 4.0."""

import math
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ritornello.notation import staff
from ritornello.notation.elements import add
from ritornello.notation.errors import NotationError
from ritornello.notation.form import section_slices
from ritornello.notation.performance import Performance
from ritornello.notation.repeats import strains
from ritornello.notation.score import END_REPEAT, Bar, Context
from ritornello.notation.scores.chord_kinds import KINDS
from ritornello.notation.scores.slices import staves
from ritornello.notation.theory import CHORD_SYMBOL, LETTERS, MODE_NAMES, QUARTER, Pitch
from ritornello.notation.tune import Tune

_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}


def musicxml_bytes(music: Tune | Performance) -> bytes:
    score = Element("score-partwise", version="4.0")
    parts: Sequence[Sequence[Bar]]
    labels: dict[int, str] = {}
    if isinstance(music, Tune):
        music = music.written_out() if music.order else music  # MusicXML has no order of parts
        parts = [music.bars]
        labels = dict(
            zip((section.start for section in section_slices(music.bars)), music.labels, strict=True)
        )
        add(add(score, "work"), "work-title", music.title)
        identification = add(score, "identification")
        for composer in (text for letter, text in music.credits if letter == "C"):
            add(identification, "creator", composer, type="composer")
    else:
        parts = staves(music)
    names = add(score, "part-list")
    for number, bars in enumerate(parts, 1):
        add(add(names, "score-part", id=f"P{number}"), "part-name")
        _Part(add(score, "part", id=f"P{number}"), bars, labels).write()
    return ElementTree.tostring(score, encoding="utf-8", xml_declaration=True)


class _Part:
    """`labels` has a letter for the index of each bar that opens a section."""

    def __init__(self, element: Element, bars: Sequence[Bar], labels: dict[int, str]) -> None:
        self.element, self.bars, self.labels = element, bars, labels
        self.written = [list(staff.write_bar(bar, index in labels)) for index, bar in enumerate(bars)]
        self.tick = math.gcd(QUARTER, *(note.value.ticks for notes in self.written for note in notes))
        self.context: Context | None = None
        self.tied: set[int] = set()

    def write(self) -> None:
        bars = self.bars
        endings = {id(ending[-1]): ending[0].ending for strain in strains(bars) for ending in strain.endings}
        has_upbeat = bars[0].length < bars[0].meter.length
        for index, bar in enumerate(bars):
            measure = add(self.element, "measure", number=str(index + (not has_upbeat)))
            if bar.length != bar.meter.length:
                measure.set("implicit", "yes")
            follows_lone_upbeat = self.labels.get(index - 1) == ""
            if index and self.labels.get(index) and not follows_lone_upbeat:
                add(measure, "print", **{"new-system": "yes"})
            if bar.opens or bar.ending:
                line = add(measure, "barline", location="left")
                if bar.ending:
                    add(line, "ending", number=", ".join(map(str, bar.ending)), type="start")
                if bar.opens:
                    add(line, "repeat", direction="forward")
            self._change(measure, bar.events[0].context)
            if label := self.labels.get(index):
                add(add(add(measure, "direction", placement="above"), "direction-type"), "rehearsal", label)
            self._notes(measure, self.written[index])
            if bar.close or id(bar) in endings:
                line = add(measure, "barline", location="right")
                is_heavy = bar.close == END_REPEAT or bar is bars[-1]
                add(
                    line,
                    "bar-style",
                    "light-heavy" if is_heavy else "light-light" if bar.close else "regular",
                )
                if id(bar) in endings:
                    hook = "stop" if bar.close == END_REPEAT else "discontinue"
                    add(line, "ending", number=", ".join(map(str, endings[id(bar)])), type=hook)
                if bar.close == END_REPEAT:
                    add(
                        line,
                        "repeat",
                        direction="backward",
                        **({"times": str(bar.passes)} if bar.passes > 2 else {}),
                    )

    def _notes(self, measure: Element, notes: Sequence[staff.Written]) -> None:
        for ratio, beams in staff.groups(notes):
            for beam in beams:
                for index, written in enumerate(beam):
                    brackets = []
                    if ratio != 1 and written is beams[0][0]:
                        shown = "actual" if ratio in staff.USUAL_TUPLETS else "both"
                        brackets.append(Element("tuplet", {"type": "start", "show-number": shown}))
                    if ratio != 1 and written is beams[-1][-1]:
                        brackets.append(Element("tuplet", type="stop"))
                    self._note(measure, written, list(_beams(beam, index)), brackets)

    def _note(
        self, measure: Element, written: staff.Written, beams: list[str], brackets: list[Element]
    ) -> None:
        """Of a chord, the first note holds the beams and the tuplet's brackets."""
        event, value = written.event, written.value
        self._change(measure, event.context)
        if event.symbol and written.is_first:
            _harmony(measure, event.symbol)
        onward = {pitch.midi for pitch in (event.tied if written.is_last else event.pitches)}
        pitches: Sequence[Pitch | None] = event.pitches or (None,)
        for place, pitch in enumerate(pitches):
            note = add(measure, "note")
            if place:
                add(note, "chord")
            _sound(note, pitch)
            add(note, "duration", value.ticks // self.tick)
            ties = [
                kind
                for kind, held in (("stop", self.tied), ("start", onward))
                if pitch and pitch.midi in held
            ]
            for kind in ties:
                add(note, "tie", type=kind)
            add(note, "type", value.type)
            if value.dotted:
                add(note, "dot")
            if pitch and written.signs[place]:
                add(note, "accidental", _ACCIDENTALS[pitch.sharps])
            if value.ratio != 1:
                modification = add(note, "time-modification")
                add(modification, "actual-notes", value.ratio.numerator)
                add(modification, "normal-notes", value.ratio.denominator)
            for number, kind in enumerate(() if place else beams, 1):
                add(note, "beam", kind, number=str(number))
            if marks := [Element("tied", type=kind) for kind in ties] + ([] if place else brackets):
                add(note, "notations").extend(marks)
        self.tied = onward

    def _change(self, measure: Element, new: Context) -> None:
        old, self.context = self.context, new
        if not old or old[:2] != new[:2]:
            attributes = add(measure, "attributes")
            if not old:
                add(attributes, "divisions", QUARTER // self.tick)
            if not old or old.key != new.key:
                key = add(attributes, "key")
                add(key, "fifths", new.key.respelled().fifths)
                add(key, "mode", MODE_NAMES[new.key.mode])
            if not old or old.meter != new.meter:
                time = add(attributes, "time")
                for tag, value in (
                    zip(("beats", "beat-type"), new.meter, strict=True)
                    if new.meter.beats
                    else [("senza-misura", None)]
                ):
                    add(time, tag, value)
            if not old:
                clef = add(attributes, "clef")
                for tag, text in zip(("sign", "line"), staff.clef(self.bars), strict=True):
                    add(clef, tag, text)
        if not old or old.tempo != new.tempo:
            quarters = f"{new.tempo.per_minute * new.tempo.beat / QUARTER:g}"
            direction = add(measure, "direction", placement="above")
            metronome = add(add(direction, "direction-type"), "metronome")
            add(metronome, "beat-unit", "quarter")
            add(metronome, "per-minute", quarters)
            add(direction, "sound", tempo=quarters)


def _beams(beam: Sequence[staff.Written], index: int) -> Iterator[str]:
    """What each stroke of a beam does at one of its notes."""
    before, own, after = (
        beam[at].value.flags if 0 <= at < len(beam) else 0 for at in range(index - 1, index + 2)
    )
    for stroke in range(own if len(beam) > 1 else 0):
        if before > stroke:
            yield "continue" if after > stroke else "end"
        elif after > stroke:
            yield "begin"
        else:  # a hook points to the note with which this one fills a beat
            is_on_beat = not sum(note.value.ticks for note in beam[:index]) % (2 * beam[index].value.ticks)
            yield "forward hook" if after and is_on_beat else "backward hook"


def _sound(note: Element, pitch: Pitch | None) -> None:
    if pitch is None:
        add(note, "rest")
        return
    if pitch.step < 7:
        raise NotationError("a note below C0, which MusicXML cannot hold")
    element = add(note, "pitch")
    add(element, "step", LETTERS[pitch.step % 7])
    if pitch.sharps:
        add(element, "alter", pitch.sharps)
    add(element, "octave", pitch.step // 7 - 1)


def _harmony(measure: Element, symbol: str) -> None:
    match = CHORD_SYMBOL.fullmatch(symbol)
    assert match, "tunes hold only valid symbols"
    root, quality, bass = match.groups()
    harmony = add(measure, "harmony")
    for tag, name in (("root", root), ("bass", bass)):
        if name:
            element = add(harmony, tag)
            add(element, f"{tag}-step", name[0])
            if name[1:]:  # an alteration of 0 would be printed as a natural
                add(element, f"{tag}-alter", 1 if name[1] == "#" else -1)
        if tag == "root":
            add(harmony, "kind", KINDS.get(quality, "other"), text=quality)
