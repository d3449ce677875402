"""Read a score back from its picture, as a player would: by the shapes and where they stand on the staff."""

import math
import re
from fractions import Fraction
from xml.etree import ElementTree

import verovio

from ritornello.notation.scores.writer import musicxml_bytes
from ritornello.notation.theory import WHOLE

# Glyphs by their SMuFL code points.
TOP_LINES = {"E050": 45, "E062": 33}  # F5 and A3, in steps from the C of MIDI note 0
SIGNS = {"E264": -2, "E260": -1, "E261": 0, "E262": 1, "E263": 2}
HEADS = {"E0A1": 2, "E0A2": 1, "E0A3": Fraction(1, 2), "E0A4": Fraction(1, 4)}
CHORD_SIGNS = {0xEA64: "b", 0xEA66: "#", 0xED60: "b", 0xED62: "#"}
STEP = 90


def expected(tune):
    """The sounds, bar signs, ending numbers, chord symbols and meters of a tune, in written order."""
    tune = tune.written_out() if tune.order else tune
    events = [event for bar in tune.bars for event in bar.events]
    meters = [event.context.meter for event in events]
    bars = []
    for bar in tune.bars:
        sounds = [
            ({pitch.midi for pitch in e.pitches}, Fraction(e.length, WHOLE), bool(e.tied)) for e in bar.events
        ]
        bars.append((joined(sounds), bar.opens, bar.close))
    return {
        "bars": bars,
        "endings": [bar.ending for bar in tune.bars if bar.ending],
        "symbols": [event.symbol for event in events if event.symbol],
        "meters": without_repeats([tuple(meter) for meter in meters if meter.beats]),
        "labels": [label for label in tune.labels if label],
    }


def drawn_from_musicxml(tune):
    """What Verovio's own MusicXML importer makes of a saved tune, with a line for each section."""
    verovio.enableLog(verovio.LOG_ERROR)
    engraver = verovio.toolkit()
    engraver.setOptions({"inputFrom": "musicxml", "breaks": "encoded", "header": "none", "pageWidth": 30_000})
    assert engraver.loadData(musicxml_bytes(tune).decode())
    return engraver.renderToSVG(1).replace("xlink:href", "href")


def read(svg):
    root = ElementTree.fromstring(svg)
    bars, sounds, meters, signature, altered, opens = [], [], [], {}, {}, False
    for measure in find(root, "measure"):
        [staff] = find(measure, "staff")
        left, top, *_ = numbers(staff[0].get("d"))
        for clef in find(staff, "clef"):
            top_step, signature = TOP_LINES[glyphs(clef)[0][0]], {}
        first_x = glyphs(find(staff, "layer")[0])[0][1]
        for key in find(staff, "keySig"):
            if any(x > first_x for _, x, _ in glyphs(key)):
                continue  # a warning at the end of a line
            signature = {(top_step + round((top - y) / STEP)) % 7: SIGNS[code] for code, _, y in glyphs(key)}
        for meter in find(staff, "meterSig"):
            rows = sorted({y for *_, y in glyphs(meter)})
            meters.append(tuple(int("".join(c[-1] for c, _, y in glyphs(meter) if y == at)) for at in rows))
        if sounds and any(x < left + 400 for line in find(measure, "barLine") for _, x, _ in glyphs(line)):
            bars.append((joined(sounds), opens, "||"))  # a start-repeat sign stands for the double bar
            sounds, altered = [], {}
        places, found = [], []
        for drawn, length in values(find(staff, "layer")[0]):
            pitches = set()
            for note in find(drawn, "note"):
                _, _, y = glyphs(find(note, "notehead")[0])[0]
                step = top_step + round((top - y) / STEP)
                for code, *_ in (glyph for sign in find(note, "accid") for glyph in glyphs(sign)):
                    altered[step] = SIGNS[code]
                sharps = altered.get(step, signature.get(step % 7, 0))
                pitches.add(12 * (step // 7) + (0, 2, 4, 5, 7, 9, 11)[step % 7] + sharps)
            places.append(min(x for code, x, _ in glyphs(drawn) if code in HEADS or not pitches))
            found.append((pitches, length))
        ties = [
            numbers(arc.get("d"))[0] for kind in ("tie", "lv") for tie in find(measure, kind) for arc in tie
        ]
        for sound, x, next_x in zip(found, places, [*places[1:], math.inf], strict=True):
            sounds.append((*sound, any(x <= start < next_x for start in ties)))
        close, opens_next = None, False
        for line in find(measure, "barLine"):
            strokes = [numbers(shape.get("d"))[0] for shape in line if shape.get("d")]
            dots = [x for _, x, _ in glyphs(line)]
            if strokes and strokes[0] < places[0]:
                opens |= bool(dots)
            elif strokes:
                close = ":|" if dots and dots[0] < strokes[0] else "||" if len(strokes) > 1 else ""
                opens_next = bool(dots) and max(dots) > strokes[-1]
        if close is not None:
            bars.append((joined(sounds), opens, close))
            sounds, altered, opens = [], {}, opens_next
    brackets = [words(bracket) for bracket in find(root, "voltaBracket")]
    return {
        "bars": bars,
        "endings": [
            tuple(map(int, re.findall(r"\d+", text))) for text in brackets if text and "(" not in text
        ],
        "symbols": [words(symbol).translate(CHORD_SIGNS).replace(" ", "") for symbol in find(root, "harm")],
        "meters": without_repeats(meters),
        "labels": [words(mark) for mark in find(root, "reh")],
    }


def values(group, beams=(), scale=1):
    """Each note, chord or rest, with the length that its head, flags, beams, dots and tuplet number give it."""
    for child in group:
        kind = child.get("class")
        if kind == "beam":
            spans = [numbers(shape.get("points"))[::2] for shape in child if shape.get("points")]
            yield from values(child, spans, scale)
        elif kind == "tuplet":
            digits = "".join(code[-1] for code, *_ in glyphs(find(child, "tupletNum")[0]))
            notes, _, time = digits.partition("A")  # the glyph of a colon
            usual = {"2": 3, "3": 2, "4": 3}.get(notes)
            yield from values(child, beams, Fraction(int(time or usual), int(notes)))
        elif kind in ("note", "chord", "rest"):
            if kind == "rest":
                length = Fraction(2) ** (0xE4E3 - int(glyphs(child)[0][0], 16))
            else:
                length = HEADS[glyphs(find(child, "notehead")[0])[0][0]]
                for code, *_ in (glyph for flag in find(child, "flag") for glyph in glyphs(flag)):
                    length /= 2 ** ((int(code, 16) - 0xE240) // 2 + 1)
                if beams:
                    x = numbers(find(child, "stem")[0][0].get("d"))[0]
                    length /= 2 ** max(
                        sum(min(one) < x + side < max(one) for one in beams) for side in (-40, 40)
                    )
            dotted = any(len(dots) for dots in find(child, "dots"))
            yield child, length * scale * (Fraction(3, 2) if dotted else 1)


def joined(sounds):
    """Tied notes, and rests in a row, as one, since a length may be drawn in several values."""
    runs = []
    for pitches, length, tied in sounds:
        if runs and runs[-1][0] == pitches and (runs[-1][2] or not pitches):
            length += runs.pop()[1]
        runs.append((pitches, length, tied))
    return runs


def without_repeats(items):
    return [item for at, item in enumerate(items) if not at or item != items[at - 1]]


def find(element, kind):
    return [one for one in element.iter() if one.get("class", "").split()[:1] == [kind]]


def numbers(text):
    return [float(number) for number in re.findall(r"-?[\d.]+", text)]


def glyphs(element):
    return [
        (use.get("href")[1:5], *numbers(use.get("transform"))[:2])
        for use in element.iter()
        if use.get("href")
    ]


def words(element):
    return " ".join("".join(element.itertext()).split())
