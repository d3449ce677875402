"""Finds the tunes among the lines of an ABC file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ritornello.notation import limits
from ritornello.notation.abc import grammar

# `A:|` and `e::` are a note and a repeat sign.
_FIELD = re.compile(r"(?![A-Ga-gxz] ?:[|:\]])([A-Za-z+]) ?:(.*)")
_COMMENT = re.compile(r"(?<!\\)%.*")
_CLOSED = re.compile(r"(\|[|\]]|:\|)\s*$")


class Line(NamedTuple):
    """A field, with its letter and value, or a line of music, with no letter. A `%%` directive is an I: field."""

    number: int
    letter: str
    text: str


@dataclass
class Draft:
    """The lines of one tune, not yet read. Its header ends with the first K: field."""

    header: list[Line] = field(default_factory=list)
    body: list[Line] = field(default_factory=list)
    has_key: bool = False

    def add(self, line: Line) -> None:
        (self.body if self.has_key else self.header).append(line)
        self.has_key |= line.letter == "K"


def looks_like_music(text: str) -> bool:
    """Whether a line has a bar line and next to nothing that ABC could not hold."""
    return "|" in text and _faults(text) <= len(text) // 30


def _faults(text: str) -> int:
    lexemes = grammar.LEXEME.finditer(grammar.plain(text[:400]))
    return sum(match.lastgroup in ("unknown", "symbol") for match in lexemes) * (1 + len(text) // 400)


def split(text: str) -> tuple[list[Line], list[Draft]]:
    """The file header and the tunes.

    By the standard a tune runs from X: to an empty line. People also leave X: out, and put empty lines
    inside tunes, so a tune goes on past one for as long as fields and music follow.
    """
    file_header: list[Line] = []
    drafts: list[Draft] = []
    draft: Draft | None = None  # the tune that may still grow
    waiting: list[Line] | None = []  # lines whose owner the next line of music decides; None inside a tune
    has_music = closed = False
    for line in _lines(text):
        is_music = not line.letter and bool(line.text)
        if line.letter == "X":
            if not drafts:
                file_header += waiting or []
            draft, waiting, has_music, closed = Draft([line]), None, False, False
            drafts.append(draft)
            limits.check(len(drafts), limits.TUNES, "tunes in a file")
        elif not line.letter and not line.text:
            if has_music and waiting is None:
                waiting = []
        elif waiting is None:
            assert draft
            draft.add(line)
            has_music |= is_music and draft.has_key
        elif not is_music:
            waiting.append(line)
        else:
            letters = {earlier.letter for earlier in waiting}
            is_new = "K" in letters and (not draft or "T" in letters or draft.header[0].letter != "X")
            if is_new:
                draft = Draft()
                drafts.append(draft)
            if draft and (is_new or looks_like_music(line.text) or not (closed or _faults(line.text))):
                for kept in (*waiting, line):
                    draft.add(kept)
                waiting, has_music = None, True
            elif draft and line.text.endswith("\\") and not _faults(line.text):
                waiting.append(line)
            else:  # free text
                if not drafts:
                    file_header += waiting
                draft, waiting = None, []
        if is_music:
            closed = bool(_CLOSED.search(_COMMENT.sub("", line.text)[-80:]))
    return [line for line in file_header if line.letter in ("L", "M", "Q", "U", "I", "C", "Z")], drafts


def _lines(text: str) -> Iterator[Line]:
    """Lines less comments and typeset text, with each continuation joined to its field."""
    held: Line | None = None
    more: list[str] = []
    in_block = False
    text = grammar.CONTROL_CODE.sub("", text).replace("\ufeff", "").replace("\x1a", "")
    for number, raw in enumerate(re.split(r"\r\n?|[\n\u2028\u2029]", text), 1):
        raw = raw.strip()
        if in_block and not raw.startswith("X:"):
            in_block = not raw.startswith("%%end")
            continue
        in_block = raw.startswith("%%begin")
        if raw.startswith("%%"):
            line = Line(number, "I", _COMMENT.sub("", raw[2:]).strip())
        elif raw.startswith("%"):
            continue
        elif match := _FIELD.fullmatch(raw):
            line = Line(number, match[1], _COMMENT.sub("", match[2]).strip())
        else:
            line = Line(number, "", raw)
        if line.letter == "+" and held and held.letter:
            more.append(line.text)
            continue
        if held:
            yield held._replace(text=" ".join((held.text, *more))) if more else held
        held, more = line, []
    if held:
        yield held._replace(text=" ".join((held.text, *more)))
