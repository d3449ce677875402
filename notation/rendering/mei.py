"""A tune as MEI, the engraver's own format, with every beam, accidental and line break decided."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count, groupby, pairwise
from statistics import median
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ritornello.notation.abc.grammar import ACCIDENTALS, Accidentals
from ritornello.notation.abc.writer import beam_span, is_beamed
from ritornello.notation.form import section_slices
from ritornello.notation.rendering.layout import Measure, lines
from ritornello.notation.repeats import strains
from ritornello.notation.score import END_REPEAT, Bar, Context, Event, Tempo
from ritornello.notation.scores.writer import _TYPES, _note_values
from ritornello.notation.theory import LETTERS, MIDDLE_C, QUARTER, WHOLE, Pitch
from ritornello.notation.tune import Tune

_DURATIONS = dict(zip(_TYPES, ("long", "breve", *(str(2**power) for power in range(11))), strict=True))
_ACCIDENTALS = {-2: "ff", -1: "f", 0: "n", 1: "s", 2: "x"}
_BEAT_GLYPHS = {2: "\ueca3", 4: "\ueca5", 8: "\ueca7"}
_DOT_GLYPH = "\u2009\uecb7"
_USUAL_TUPLETS = (Fraction(3, 2), Fraction(2, 3), Fraction(4, 3))  # their number alone says enough
_IN_DOUBT = 3  # the sharps of no note, so the next on that line or space states its accidental


class _Drawn(NamedTuple):
    """A note, chord or rest, with the numbers of its tuplet and its beam."""

    element: Element
    tuplet: tuple[int, Fraction]
    beam: int


class _Tie(NamedTuple):
    """The note that starts a tie, its measure, and the beat on which that ends."""

    note: str
    measure: Element
    last_beat: float


def mei_text(tune: Tune) -> str:
    document = Element("mei", xmlns="http://www.music-encoding.org/ns/mei", meiversion="5.1")
    SubElement(SubElement(document, "meiHead"), "fileDesc")
    score = SubElement(SubElement(SubElement(SubElement(document, "music"), "body"), "mdiv"), "score")
    _Score(tune).write(score)
    return ElementTree.tostring(document, encoding="unicode")


class _Score:
    def __init__(self, tune: Tune) -> None:
        self.bars, self.labels = tune.bars, tune.labels
        self.context = tune.bars[0].events[0].context._replace(tempo=Tempo())
        self.numbers = count()
        self.accidentals = Accidentals(())
        self.tied: dict[int, _Tie] = {}
        self.tied_into_endings: set[int] = set()
        self.unit = 4
        starts = [tune.bars[section.start] for section in section_slices(tune.bars)]
        self.starts = dict(zip(map(id, starts), self.labels, strict=True))
        self.endings = {
            id(bar): one for strain in strains(tune.bars) for one in strain.endings for bar in one
        }

    def write(self, score: Element) -> None:
        opening = _signatures(score, self.context, None)
        opening.set("mnum.visible", "false")
        steps = [pitch.step for bar in self.bars for event in bar.events for pitch in event.pitches]
        shape, line = ("G", "2") if median(steps) >= MIDDLE_C else ("F", "4")
        staff = SubElement(SubElement(opening, "staffGrp"), "staffDef", n="1", lines="5")
        SubElement(staff, "clef", shape=shape, line=line)
        parent = section = SubElement(score, "section")
        for measures in lines(self.bars, self.labels):
            for measure in measures:
                bar, context = measure.bar, measure.events[0].context
                is_new = not measure.start and (bar.ending or id(bar) not in self.endings)
                parent = section if is_new else parent
                if measure is measures[0]:
                    SubElement(parent, "pb")
                if context[:2] != self.context[:2]:
                    _signatures(parent, context, self.context)
                if is_new and bar.ending:
                    passes = ", ".join(map(str, bar.ending)) + "."
                    is_closed = self.endings[id(bar)][-1].close == END_REPEAT
                    hook = "angledown" if is_closed else "none"
                    parent = SubElement(section, "ending", n=passes, label=passes, lendsym=hook)
                self._measure(SubElement(parent, "measure", metcon="false"), measure)
        self._leave_ties()

    def _measure(self, element: Element, measure: Measure) -> None:
        bar = measure.bar
        layer = SubElement(SubElement(element, "staff", n="1"), "layer", n="1")
        if not measure.start:
            if bar.opens:
                element.set("left", "rptstart")
            if bar.ending and bar.ending[0] > 1:
                self._leave_ties()
            elif bar.ending:
                self.tied_into_endings = set(self.tied)
            if label := self.starts.get(id(bar)):
                mark = SubElement(element, "reh", staff="1", place="above", tstamp="0")
                SubElement(mark, "rend", rend="box").text = label
        if measure.stop < len(bar.events):
            element.set("right", "invis")
        elif bar.close:
            element.set(
                "right", "rptend" if bar.close == END_REPEAT else "end" if bar is self.bars[-1] else "dbl"
            )
        meter = measure.events[0].context.meter
        self.unit = meter.unit if meter.beats else self.unit
        self.last_beat = 1 + sum(event.length for event in measure.events) * self.unit / WHOLE
        drawn = list(self._events(element, measure))
        if not measure.start and bar.ending and bar.ending[0] > 1:
            for pitch, note in zip(bar.events[0].pitches, drawn[0].element.iter("note"), strict=True):
                if pitch.midi in self.tied_into_endings:
                    SubElement(element, "tie", staff="1", tstamp="0", endid=_reference(note))
        for (_, ratio), members in groupby(drawn, lambda one: one.tuplet):
            parent = layer
            if ratio != 1:
                parent = SubElement(layer, "tuplet", num=str(ratio.numerator), numbase=str(ratio.denominator))
                if ratio not in _USUAL_TUPLETS:
                    parent.set("num.format", "ratio")
            for _, beamed in groupby(members, lambda one: one.beam):
                notes = [one.element for one in beamed]
                (SubElement(parent, "beam") if len(notes) > 1 else parent).extend(notes)
        if measure.stop == len(bar.events) and bar.close == END_REPEAT and bar.passes > 2:
            _attach(element, "dir", drawn[-1].element).text = f"{bar.passes} times"

    def _events(self, element: Element, measure: Measure) -> Iterator[_Drawn]:
        bar = measure.bar
        altered = self.accidentals.by_step if measure.start else {}
        self.accidentals = Accidentals(measure.events[0].context.key.respelled().signature)
        self.accidentals.by_step = dict.fromkeys(altered, _IN_DOUBT)
        position = self._upbeat(bar) + sum(event.length for event in bar.events[: measure.start])
        tuplet = beam = 0
        for before, event in pairwise((None, *measure.events)):
            assert event
            values = list(_note_values(event))
            tuplet += bool(event.tuplet and event.tuplet.first)
            beam += not is_beamed(before, event, position % beam_span(event.context.meter))
            position += event.length
            for index, (_, name, dotted, ratio) in enumerate(values):
                drawn = self._value(element, event, is_last=index == len(values) - 1)
                drawn.set("dur", _DURATIONS[name])
                if dotted:
                    drawn.set("dots", "1")
                if not index:
                    self._marks(element, event, drawn)
                alone = event.written >= QUARTER or _TYPES.index(name) <= _TYPES.index("quarter")
                yield _Drawn(
                    drawn, (tuplet, ratio), -next(self.numbers) if alone or not event.pitches else beam
                )

    def _upbeat(self, bar: Bar) -> int:
        """How far into its meter a bar starts, so that an upbeat is beamed with the beat."""
        return max(bar.meter.length - bar.length, 0) if id(bar) in self.starts else 0

    def _value(self, measure: Element, event: Event, is_last: bool) -> Element:
        held, self.tied = self.tied, {}
        notes = [self._note(pitch) for pitch in event.pitches]
        for pitch, note in zip(event.pitches, notes, strict=True):
            if pitch.midi in held:
                tie = held.pop(pitch.midi)
                SubElement(tie.measure, "tie", startid=tie.note, endid=_reference(note))
            if pitch in event.tied or not is_last:
                self.tied[pitch.midi] = _Tie(_reference(note), measure, self.last_beat)
        _hang(held)
        if len(notes) == 1:
            return notes[0]
        chord = self._element("chord" if notes else "rest")
        chord.extend(notes)
        return chord

    def _note(self, pitch: Pitch) -> Element:
        note = self._element("note")
        note.attrib.update(pname=LETTERS[pitch.step % 7].lower(), oct=str(pitch.step // 7 - 1))
        if self.accidentals.spell(pitch)[0] in ACCIDENTALS:
            note.set("accid", _ACCIDENTALS[pitch.sharps])
        return note

    def _element(self, tag: str) -> Element:
        return Element(tag, {"xml:id": f"n{next(self.numbers)}"})

    def _marks(self, measure: Element, event: Event, drawn: Element) -> None:
        if event.symbol:
            _attach(measure, "harm", drawn).text = with_signs(event.symbol)
        if event.context.tempo != self.context.tempo:
            glyphs, per_minute = _metronome(event.context)
            beat = SubElement(_attach(measure, "tempo", drawn), "rend", {"glyph.auth": "smufl"})
            beat.text, beat.tail = glyphs, f" = {per_minute:g}"
        self.context = event.context

    def _leave_ties(self) -> None:
        _hang(self.tied)
        self.tied = {}


def with_signs(name: str) -> str:
    """A key's or a chord's name with true flats and sharps."""
    return name.replace("b", "\u266d").replace("#", "\u266f")


def _hang(ties: dict[int, _Tie]) -> None:
    """Ties into a jump, which end on no note."""
    for tie in ties.values():
        SubElement(tie.measure, "lv", startid=tie.note, tstamp2=f"0m+{tie.last_beat:g}")


def _reference(element: Element) -> str:
    return "#" + element.attrib["xml:id"]


def _attach(measure: Element, tag: str, note: Element) -> Element:
    return SubElement(measure, tag, staff="1", place="above", startid=_reference(note))


def _signatures(parent: Element, new: Context, old: Context | None) -> Element:
    definition = SubElement(parent, "scoreDef")
    fifths = new.key.respelled().fifths
    if not old or fifths != old.key.respelled().fifths:
        SubElement(definition, "keySig", sig=f"{abs(fifths)}{'s' if fifths > 0 else 'f' if fifths else ''}")
    if new.meter.beats and (not old or new.meter != old.meter):
        SubElement(definition, "meterSig", count=str(new.meter.beats), unit=str(new.meter.unit))
    return definition


def _metronome(context: Context) -> tuple[str, float]:
    """The glyphs of the meter's beat, and how many of those go into a minute."""
    meter, tempo = context.meter, context.tempo
    note = meter.unit // 2 if meter.compound else meter.unit
    note = note if note in _BEAT_GLYPHS else 4
    beat = WHOLE // note * (1.5 if meter.compound else 1)
    return _BEAT_GLYPHS[note] + _DOT_GLYPH * meter.compound, round(tempo.per_minute * tempo.beat / beat, 1)
