"""XML elements that may hold anybody's text."""

import re
from xml.etree.ElementTree import Element, SubElement

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def add(parent: Element, tag: str, text: object = None, /, **attributes: str) -> Element:
    """A new last child, less the characters that XML cannot hold."""
    child = SubElement(parent, tag, {name: _NOT_XML.sub("", value) for name, value in attributes.items()})
    child.text = None if text is None else _NOT_XML.sub("", str(text))
    return child
