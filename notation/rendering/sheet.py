"""A picture in rows, which is one SVG file or the pieces of a page that breaks between rows."""

from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ritornello.notation.elements import add

WIDTH = 1000
_NAMESPACE = "http://www.w3.org/2000/svg"


class Sheet(NamedTuple):
    """Rows are `svg` elements with a view box `WIDTH` wide, and `shared` holds the shapes that they use."""

    title: str
    caption: str
    rows: list[Element]
    shared: Element

    def svg(self) -> str:
        picture = Element("svg", xmlns=_NAMESPACE)
        add(picture, "title", self.title or self.caption)
        SubElement(picture, "rect", width="100%", height="100%", fill="white")
        picture.append(self.shared)
        top = 20.0
        for text, size in ((self.title, 30), (self.caption, 17)):
            if text:
                top += 1.3 * size
                fitted = f"{min(size, 1.8 * WIDTH / len(text)):.1f}"
                style = {"font-family": "Times, serif", "font-size": fitted, "text-anchor": "middle"}
                add(picture, "text", text, x=str(WIDTH // 2), y=f"{top:g}", **style)
        top += 12
        for one in self.rows:
            height = one.attrib["viewBox"].split()[-1]
            SubElement(picture, "svg", one.attrib, y=f"{top:g}", width=str(WIDTH), height=height).extend(one)
            top += float(height)
        picture.attrib.update(width=str(WIDTH), height=f"{top + 20:g}", viewBox=f"0 0 {WIDTH} {top + 20:g}")
        return ElementTree.tostring(picture, encoding="unicode")

    def html(self) -> str:
        """The rows alone."""
        shared = Element("svg", width="0", height="0", style="position:absolute")
        shared.append(self.shared)
        return "".join(ElementTree.tostring(one, encoding="unicode") for one in (shared, *self.rows))


def row(height: float) -> Element:
    return Element("svg", viewBox=f"0 0 {WIDTH} {height:g}", overflow="visible")
