"""Finds the tunes among the lines of an ABC file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ritornello.notation import limits
from ritornello.notation.abc import grammar

# `A:|` and `e::` are a note and a repeat sign.
_FIELD = re.compile(r"(?![A-Ga-gxz] ?:[|:\]])([A-Za-z+]) ?:(.*)")
_TUNE_START = re.compile(r"\n[ \t]{0,80}X ?:")
_COMMENT = re.compile(r"(?<!\\)%.*")
_CLOSED = re.compile(r"(\|[|\]]|:\|)\s*$")
_BLOCK_START, _BLOCK_END = (re.compile(rf"%% ?{word}(?:text|ps|svg|ml|js)\b") for word in ("begin", "end"))
_BARS_OF_REST = re.compile(r'"[^"]*"|%.*|[ZX](\d{1,4})')
_PLAYBACK_DIRECTIVE = re.compile(r"propagate-accidentals|MIDI\W+r?transpose|octave\b")


class Line(NamedTuple):
    """A field, with its letter and value, or a line of music, with no letter. A `%%` directive is an I: field."""

    number: int
    letter: str
    text: str


@dataclass
class Draft:
    """The lines of one tune, not yet read. Its header ends with the first K: field.

    One that is `oversized` holds only its first line.
    """

    header: list[Line] = field(default_factory=list)
    body: list[Line] = field(default_factory=list)
    has_key: bool = False
    oversized: bool = False

    def add(self, line: Line) -> None:
        (self.body if self.has_key else self.header).append(line)
        self.has_key |= line.letter == "K"


def looks_like_music(text: str) -> bool:
    """Whether a line has a bar line and, but for a slip or two, only what ABC can hold."""
    return "|" in text and _faults(text) <= max(1, min(len(text), 400) // 12)


def _faults(text: str) -> int:
    lexemes = grammar.LEXEME.finditer(grammar.plain(text[:400]))
    return sum(match.lastgroup in ("unknown", "symbol") for match in lexemes)


def _could_be_notes(text: str) -> bool:
    """For a line with no bar line to go by."""
    return not _faults(text) and not re.search(r"[h-tw]|\.$", re.sub(r'"[^"]*"|![^!]*!|%.*', "", text[:400]))


def split(text: str) -> tuple[list[Line], list[Draft]]:
    """The file header and the tunes."""
    text = "\n" + grammar.CONTROL_CODE.sub("", text).replace("\r\n", "\n")
    for mark in "\r\u2028\u2029":
        text = text.replace(mark, "\n")
    for mark in "\0\x1a\ufeff":
        text = text.replace(mark, "")
    limits.check(text.count("\nX:"), limits.TUNES, "tunes in a file")

    file_header: list[Line] = []
    drafts: list[Draft] = []
    number = rest_bars = 0
    for start, stop in pairwise((0, *(match.start() for match in _TUNE_START.finditer(text)), len(text))):
        if stop - start > limits.TUNE_CHARACTERS:
            drafts.append(Draft([next(_lines(text[start + 1 : start + 99], number + 1))], oversized=True))
        elif stop > start:
            spare, found = _drafts(_lines(text[start + 1 : stop], number + 1))
            drafts += found
            music = (line.text for draft in found for line in draft.body if not line.letter)
            rest_bars += sum(int(count) for line in music for count in _BARS_OF_REST.findall(line) if count)
            limits.check(rest_bars, limits.REST_BARS, "bars of multi-bar rests in a file")
            file_header += spare if start == 0 else []
        number += text.count("\n", start, stop)
        limits.check(len(drafts), limits.TUNES, "tunes in a file")
    file_header = [line for line in file_header if line.letter in tuple("LMQUICZm")]
    limits.check(
        sum(len(line.text) + 20 for line in file_header),
        limits.FILE_HEADER_CHARACTERS,
        "characters in a file header",
    )
    return file_header, drafts


def _drafts(lines: Iterator[Line]) -> tuple[list[Line], list[Draft]]:
    """The fields that belong to no tune, and the tunes, from one X: field to the next.

    By the standard a tune runs from X: to an empty line. People also leave X: out, and put empty lines
    inside tunes, so a tune goes on past one for as long as fields and music follow. Music after free text
    becomes a draft with no fields, so that it is reported.
    """
    spare: list[Line] = []
    drafts: list[Draft] = []
    draft: Draft | None = None  # the tune that may still grow
    waiting: list[Line] | None = []  # lines whose owner the next line of music decides; None inside a tune
    has_music = closed = False
    for line in lines:
        is_music = not line.letter and bool(line.text)
        if line.letter == "X":
            draft, waiting, has_music, closed = Draft([line]), None, False, False
            drafts.append(draft)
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
            is_barred = looks_like_music(line.text)
            if draft and (
                is_new or is_barred or (_could_be_notes(line.text) and (not closed or line.text[-1] == "\\"))
            ):
                for kept in (*waiting, line):
                    draft.add(kept)
                waiting, has_music = None, True
            else:
                if is_barred and (not drafts or drafts[-1].header[0].letter):
                    drafts.append(Draft([line]))
                spare += waiting
                draft, waiting = None, []
        if is_music:
            closed = bool(_CLOSED.search(_COMMENT.sub("", line.text)[-80:]))
    return spare + (waiting or []) if not any(one.has_key for one in drafts) else [], drafts


def _lines(text: str, first_number: int) -> Iterator[Line]:
    """Lines less comments, typesetting and typeset text, with each continuation joined to its field."""
    held: Line | None = None
    more: list[str] = []
    in_block, ends_left = False, len(_BLOCK_END.findall(text))
    for number, raw in enumerate(text.split("\n"), first_number):
        raw = raw.strip()
        # Rewrapped files have a block's end inside a line. A block that never ends would hide the music.
        is_typeset = in_block or bool(ends_left and _BLOCK_START.match(raw))
        ends = len(_BLOCK_END.findall(raw)) if ends_left else 0
        in_block, ends_left = is_typeset and not ends, ends_left - ends
        if is_typeset or (raw.startswith("%") and not raw.startswith("%%")):
            continue
        if raw.startswith("%%"):
            line = Line(number, "I", _COMMENT.sub("", raw[2:]).strip())
        elif match := _FIELD.fullmatch(raw):
            line = Line(number, match[1], _COMMENT.sub("", match[2]).strip())
        else:
            line = Line(number, "", raw)
        if line.letter == "I" and not _PLAYBACK_DIRECTIVE.match(line.text):
            line = Line(number, "r", "")
        if line.letter == "+" and held and held.letter:
            more.append(line.text)
            continue
        if held:
            yield held._replace(text=" ".join((held.text, *more))) if more else held
        held, more = line, []
    yield held._replace(text=" ".join((held.text, *more))) if held else Line(first_number, "", "")
