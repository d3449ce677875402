"""A tune as MEI, the engraver's own format, with every beam, accidental and line break decided."""

from itertools import count
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ritornello.notation import staff
from ritornello.notation.form import section_slices
from ritornello.notation.rendering.layout import Measure, lines, measures_of
from ritornello.notation.repeats import strains
from ritornello.notation.score import END_REPEAT, Context, Event, Tempo
from ritornello.notation.theory import LETTERS, WHOLE, Pitch
from ritornello.notation.tune import Tune

_DURATIONS = dict(
    zip(staff.NOTE_TYPES, ("long", "breve", *(str(2**power) for power in range(11))), strict=True)
)
_ACCIDENTALS = {-2: "ff", -1: "f", 0: "n", 1: "s", 2: "x"}
_BEAT_GLYPHS = {2: "\ueca3", 4: "\ueca5", 8: "\ueca7"}
_DOT_GLYPH = "\u2009\uecb7"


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
        self.written: list[staff.Written] = []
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
        shape, line = staff.clef(self.bars)
        definition = SubElement(SubElement(opening, "staffGrp"), "staffDef", n="1", lines="5")
        SubElement(definition, "clef", shape=shape, line=line)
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
            breaks = {one.start for one in measures_of(bar)}
            self.written = list(staff.write_bar(bar, id(bar) in self.starts, breaks))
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
        drawn = self._fill(layer, element, measure)
        if not measure.start and bar.ending and bar.ending[0] > 1:
            for pitch, note in zip(bar.events[0].pitches, drawn[0].iter("note"), strict=True):
                if pitch.midi in self.tied_into_endings:
                    SubElement(element, "tie", staff="1", tstamp="0", endid=_reference(note))
        if measure.stop == len(bar.events) and bar.close == END_REPEAT and bar.passes > 2:
            _attach(element, "dir", drawn[-1]).text = f"{bar.passes} times"

    def _fill(self, layer: Element, element: Element, measure: Measure) -> list[Element]:
        """Put a measure's notes, chords and rests in their tuplets and beams, and return them."""
        drawn: list[Element] = []
        for ratio, beams in staff.groups(
            one for one in self.written if measure.start <= one.place < measure.stop
        ):
            parent = layer
            if ratio != 1:
                parent = SubElement(layer, "tuplet", num=str(ratio.numerator), numbase=str(ratio.denominator))
                if ratio not in staff.USUAL_TUPLETS:
                    parent.set("num.format", "ratio")
            for beam in beams:
                notes = [self._draw(element, one) for one in beam]
                (SubElement(parent, "beam") if len(notes) > 1 else parent).extend(notes)
                drawn += notes
        return drawn

    def _draw(self, measure: Element, written: staff.Written) -> Element:
        drawn = self._heads(measure, written)
        drawn.set("dur", _DURATIONS[written.value.type])
        if written.value.dotted:
            drawn.set("dots", "1")
        if written.is_first:
            self._marks(measure, written.event, drawn)
        return drawn

    def _heads(self, measure: Element, written: staff.Written) -> Element:
        event, held, self.tied = written.event, self.tied, {}
        notes = list(map(self._note, event.pitches, written.signs))
        for pitch, note in zip(event.pitches, notes, strict=True):
            if pitch.midi in held:
                tie = held.pop(pitch.midi)
                SubElement(tie.measure, "tie", startid=tie.note, endid=_reference(note))
            if pitch in event.tied or not written.is_last:
                self.tied[pitch.midi] = _Tie(_reference(note), measure, self.last_beat)
        _hang(held)
        if len(notes) == 1:
            return notes[0]
        chord = self._element("chord" if notes else "rest")
        chord.extend(notes)
        return chord

    def _note(self, pitch: Pitch, has_sign: bool) -> Element:
        note = self._element("note")
        note.attrib.update(pname=LETTERS[pitch.step % 7].lower(), oct=str(pitch.step // 7 - 1))
        if has_sign:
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
