"""A tune's score, engraved by Verovio."""

from importlib.resources import files
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import verovio

from ritornello.notation import limits
from ritornello.notation.errors import NotationError
from ritornello.notation.rendering.mei import mei_text, with_signs
from ritornello.notation.rendering.sheet import WIDTH, Sheet, row
from ritornello.notation.theory import MODE_NAMES
from ritornello.notation.tune import Tune

BARS, NOTES = 2000, 20_000

_FONT = "Leipzig"
_OPTIONS = {
    "inputFrom": "mei",
    "font": _FONT,
    "breaks": "encoded",  # each line is a page
    "adjustPageHeight": True,
    "header": "none",
    "footer": "none",
    "pageMarginTop": 20,
    "pageMarginBottom": 20,
    "minLastJustification": 0,
    "smuflTextFont": "none",  # it is embedded once, not in each line
    "svgViewBox": True,
    "svgFormatRaw": True,
    "xmlIdChecksum": True,
}


def score(tune: Tune) -> Sheet:
    """A tune with an order of parts is written out, as its letters would clash with those of the sections."""
    tune = tune.written_out() if tune.order else tune
    limits.check(len(tune.bars), BARS, "bars in a score")
    notes = sum(len(event.pitches) or 1 for bar in tune.bars for event in bar.events)
    limits.check(notes, NOTES, "notes and rests in a score")
    data = files("verovio") / "data"
    verovio.enableLog(verovio.LOG_ERROR)  # it warns of every tight line
    engraver = verovio.toolkit(False)
    engraver.setResourcePath(str(data))  # the default is known only to the thread that imported it
    engraver.setOptions(_OPTIONS)
    if not engraver.loadData(mei_text(tune)):
        raise NotationError("the tune cannot be engraved")
    glyphs: dict[str, Element] = {}
    rows = [_line(engraver.renderToSVG(page + 1), glyphs) for page in range(engraver.getPageCount())]
    shared = Element("defs")
    shared.extend(glyphs.values())
    if any(text.get("font-family") == _FONT for one in rows for text in one.iter("tspan")):
        SubElement(shared, "style").text = (data / f"{_FONT}.css").read_text(encoding="ascii")
    return Sheet(tune.title, _caption(tune), rows, shared)


def _line(svg: str, glyphs: dict[str, Element]) -> Element:
    """One of Verovio's pages, freed of its style sheet and its ids, so that it can stand in any document."""
    page = ElementTree.fromstring(svg)
    for element in page.iter():
        element.tag = element.tag.rpartition("}")[2]
    glyphs.update((glyph.attrib["id"], glyph) for glyph in page.iterfind("defs/*"))
    [music] = page.iterfind("svg")
    for element in music.iter():
        element[:] = (child for child in element if "placeholder" not in child.get("class", ""))
        element.attrib.pop("id", None)
        if element.tag == "use":
            element.set("href", element.attrib.pop("{http://www.w3.org/1999/xlink}href"))
        elif element.tag == "text":
            element.set("stroke", "none")
        elif element.get("class", "").split()[:1] in (["reh"], ["tempo"], ["ending"]):
            element.set("font-weight", "bold")
    *_, width, height = map(float, music.attrib["viewBox"].split())
    line = row(round(height * WIDTH / width, 1))
    style = {"font-family": "Times, serif", "stroke": "black", "fill": "black"}
    SubElement(line, "g", style, transform=f"scale({WIDTH / width:g})").extend(music)
    return line


def _caption(tune: Tune) -> str:
    tonic = with_signs(tune.key.tonic)
    facts = [f"{tonic} {MODE_NAMES[tune.key.mode]}", str(tune.meter) if tune.meter.beats else "free meter"]
    labels = [label for label in tune.labels if label]
    if 1 < len(labels) <= 16:
        facts.append("\u2002".join(labels))
    return " \u00b7 ".join([*(text for letter, text in tune.credits if letter == "C"), *facts])
