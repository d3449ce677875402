"""ABC text to tunes."""

import math
import os
import re
import warnings
from collections.abc import Callable

from ritornello.notation import limits
from ritornello.notation.abc import fields, grammar, tunebook
from ritornello.notation.abc.voice import Voice
from ritornello.notation.errors import NotationError, NotationWarning
from ritornello.notation.score import Context, Event
from ritornello.notation.theory import EIGHTH, WHOLE
from ritornello.notation.tune import CREDITS, Tune

OnError = Callable[[NotationError], object]


def read_abc(path: str | os.PathLike[str], *, on_error: OnError | None = None) -> list[Tune]:
    """The tunes of an ABC file. See `parse_abc`."""
    return parse_abc(abc_text(path), source=os.fspath(path), on_error=on_error)


def abc_text(path: str | os.PathLike[str]) -> str:
    """A file's text. See `decode_abc`."""
    try:
        return decode_abc(limits.read_bytes(path, limits.TUNEBOOK_BYTES))
    except NotationError as error:
        raise error.at(source=os.fspath(path)) from None


def decode_abc(content: bytes) -> str:
    """From UTF-8, from UTF-16 or UTF-32 with a byte order mark, or else from Windows-1252."""
    from bs4.dammit import UnicodeDammit

    limits.check(len(content), limits.TUNEBOOK_BYTES, "bytes")
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def parse_abc(text: str, *, source: str = "", on_error: OnError | None = None) -> list[Tune]:
    """The tunes in ABC text. Of several voices, the first is the tune.

    One broken tune does not cost the others: its error goes to `on_error`. Without that, it becomes a
    `NotationWarning`, or is raised if no tune could be read.

    >>> parse_abc("M:2/4\\nL:1/4\\nK:G\\nGA|B2||")[0].form.bars
    [2]
    """
    try:
        limits.check(len(text), limits.TUNEBOOK_BYTES, "characters")
        file_header, drafts = tunebook.split(text)
        if not drafts:
            raise NotationError("no tune: no X: or K: field with music after it")
    except NotationError as error:
        raise error.at(source=source) from None
    tunes, errors = [], []
    for draft in drafts:
        try:
            tunes.append(TuneReader().read(file_header, draft))
        except NotationError as error:
            errors.append(error.at(source=source).with_traceback(None))
    if not tunes and not on_error:
        raise errors[0]
    for failure in errors:
        if on_error:
            on_error(failure)
        else:
            warnings.warn(f"a tune was left out: {failure}", NotationWarning, stacklevel=2)
    return tunes


def read_bar(text: str, context: Context) -> list[Event]:
    """The events of one bar of canonical ABC."""
    reader = TuneReader()
    reader.voice.set_key(fields.KeyField(context.key, False, {}, {}))
    reader.voice.context, reader.voice.unit = context, grammar.UNIT
    reader.read_music(text)
    return reader.voice.open_bar.events


def _place(draft: tunebook.Draft, line: int, column: int = 0) -> str:
    first = draft.header[0]
    return (
        f"tune X:{first.text[:20]}, " * (first.letter == "X")
        + f"line {line}"
        + f", column {column}" * bool(column)
    )


class TuneReader:
    """Reads one tune: follows its fields, and hands the music of its first voice to a `Voice`."""

    def __init__(self) -> None:
        self.voice = Voice()
        self.credits: list[tuple[str, str]] = []
        self.order = ""
        self._symbols: set[str] = set()
        self._first_voice: str | None = None
        self._in_first_voice = True
        self._in_body = False
        self._parts: set[str] = set()
        self._opens_part = False  # fields between a new part's label and its music are for every voice
        self._line = self._column = 0

    def read(self, file_header: list[tunebook.Line], draft: tunebook.Draft) -> Tune:
        self.read_start(file_header, draft)
        try:
            if self.voice.in_overlay_span:
                raise NotationError("a (& that is not closed")
            self.voice.end_bar()
            return Tune(self.voice.bars, self.credits, self.order)
        except NotationError as error:
            raise error.at(place=_place(draft, draft.header[0].number)) from None

    def read_start(self, file_header: list[tunebook.Line], draft: tunebook.Draft) -> None:
        """Read the start of a tune: its last bar stays open."""
        try:
            self._read_lines(file_header, draft)
        except NotationError as error:
            raise error.at(place=_place(draft, self._line, self._column)) from None

    def _read_lines(self, file_header: list[tunebook.Line], draft: tunebook.Draft) -> None:
        self._line = draft.header[0].number
        limits.check(math.inf if draft.oversized else 0, limits.TUNE_CHARACTERS, "characters in a tune")
        if not draft.header[0].letter:
            raise NotationError("music outside any tune: no X: or K: field leads to it")
        if not draft.has_key:
            raise NotationError("the tune has no K: field")
        # An old-style tempo counts unit notes, so it waits until their length is known.
        header = [*file_header, *draft.header]
        for line in header:
            self._line = line.number
            if not line.letter and tunebook.looks_like_music(line.text):
                raise NotationError("music before the K: field")
            if line.letter != "Q":
                self._field(line.letter, line.text)
        is_short = 0 < self.voice.context.meter.length < 3 * WHOLE // 4
        self.voice.unit = self.voice.unit or (EIGHTH // 2 if is_short else EIGHTH)
        self._in_body = self._in_first_voice = True
        for line in (*(line for line in header if line.letter == "Q"), *draft.body):
            self._line, self._column = line.number, 0
            if line.letter:
                self._field(line.letter, line.text)
            else:
                self.read_music(grammar.plain(line.text))

    def read_music(self, text: str) -> None:
        voice, self._opens_part = self.voice, False
        for match in grammar.LEXEME.finditer(text):
            kind = match.lastgroup or ""
            try:
                if kind == "field":
                    self._field(match[kind][1], match[kind][3:-1].strip())
                    self._opens_part = False
                elif (
                    not self._in_first_voice
                    or kind == "comment"
                    or (voice.in_overlay and kind != "overlay" and (kind != "bar" or voice.in_overlay_span))
                ):
                    continue
                elif kind == "unknown" or kind == "symbol":
                    self._stray(match[kind], text[match.start(kind) : match.start(kind) + 20])
                else:
                    getattr(voice, kind)(match)
            except NotationError:
                self._column = match.start(kind) + 1
                raise

    def _stray(self, character: str, rest: str) -> None:
        if character in self._symbols:
            return
        if character in '"{[':
            raise NotationError(f"a {character} that is not closed", rest)
        if character in "^_=":
            cause = (
                "a microtone" if re.match(r"[\^_]\d*/?\d*[A-Ga-g]", rest) else "an accidental with no note"
            )
        elif character.isdigit() or character in "/,'":
            cause = "a length or octave mark with no note"
        else:
            cause = (
                "words or an undefined symbol among the notes" if character.isalpha() else "a stray character"
            )
        raise NotationError(cause, repr(rest))

    def _field(self, letter: str, value: str) -> None:
        voice = self.voice
        if letter in CREDITS:
            if not self._in_body:
                self.credits.append((letter, value.replace("\\%", "%")))
            return
        value = grammar.plain(value)
        if letter in "KMLQVPI":
            limits.check(len(value), limits.FIELD_CHARACTERS, "characters in a field")
        if letter == "V":
            self._choose_voice(value)
        elif letter == "U":
            self._symbols.add(value[:1])
        elif letter == "m" and not re.search("[A-Gh-za-g]", value.partition("=")[0].lstrip("uv")):
            raise NotationError("a macro that stands for whole notes", value)
        elif letter == "P":
            self._part(value)
        elif not (self._in_first_voice or self._opens_part) and (self._in_body or letter == "I"):
            return
        elif letter == "K":
            voice.set_key(fields.read_key(value))
        elif letter == "M":
            voice.context = voice.context._replace(meter=fields.read_meter(value))
        elif letter == "L":
            voice.unit = fields.read_unit(value)
        elif letter == "Q":
            voice.context = voice.context._replace(
                tempo=fields.read_tempo(value, voice.unit) or voice.context.tempo
            )
        elif letter == "I" and (reach := re.fullmatch(r"propagate-accidentals\s+(not|octave|pitch)", value)):
            voice.reach = reach[1]
        elif letter == "I" and (shift := re.fullmatch(r"MIDI\W+(r?)transpose\s+(\S+)", value)):
            voice.shift(
                {"MIDI": fields.read_semitones(shift[2]) + voice.shifts.get("MIDI", 0) * bool(shift[1])}
            )
        elif letter == "I":
            voice.shift(fields.read_shifts(value) if value.startswith("octave") else {})

    def _choose_voice(self, value: str) -> None:
        name, _, settings = value.replace("\t", " ").partition(" ")
        if self._first_voice is None:
            self._first_voice = "1" if self.voice.bars or self.voice.open_bar.events else name
        self._in_first_voice, self._opens_part = name == self._first_voice, False
        if self._in_first_voice:
            self.voice.shift(fields.read_shifts(settings))

    def _part(self, value: str) -> None:
        if not self._in_body:
            self.order = fields.read_order(value)
        elif re.match(r"[A-Z]\b", value) and (self._in_first_voice or value[0] not in self._parts):
            self._parts.add(value[0])
            self._opens_part = True
            if self.order:
                self.voice.end_bar()
                self.voice.open_bar.part = value[0]
