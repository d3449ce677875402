"""Builds the bars of one voice from the lexemes of a tune body."""

import re

from ritornello.notation import limits
from ritornello.notation.abc import grammar
from ritornello.notation.abc.fields import KeyField
from ritornello.notation.errors import NotationError
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar, Context, Event, Tuplet
from ritornello.notation.theory import Key, Pitch, move_symbol

_GRACE_NOTE = re.compile(r"[\^_=]{1,2}[A-Ga-g][,']{0,8}")


class Voice:
    """Has a method for each kind of `grammar.LEXEME` that makes music, named after it."""

    def __init__(self) -> None:
        self.bars: list[Bar] = []
        self.open_bar = Bar()
        self.context = Context()
        self.unit = 0
        self.reach = "pitch"
        self.in_overlay = self.in_overlay_span = False
        self._written_key = Key()
        self.shifts: dict[str, int] = {}
        self._semitones = self._fifths = 0
        self._accidentals = grammar.Accidentals(Key().signature)
        self._last: Event | None = None
        self._last_written: list[tuple[Pitch, Pitch]] = []  # each pitch as written, and as it sounds
        self.symbol = ""
        self._broken = (1, 1)
        self._tuplets: list[list[int]] = []  # notes, time and the notes still to come, outermost first
        self._regroup = False

    def set_key(self, field: KeyField) -> None:
        if field.key or field.extra:
            signature = field.key.signature if field.key else self._accidentals.signature
            signature = tuple(
                field.extra.get(at, 0 if field.exact else sharps) for at, sharps in enumerate(signature)
            )
            self._written_key = field.key or self._written_key
            self._accidentals = grammar.Accidentals(signature)
        self.shift(field.shifts)

    def shift(self, shifts: dict[str, int]) -> None:
        """Write what follows at the pitch at which it sounds."""
        self.shifts |= shifts
        self._semitones = sum(self.shifts.values())
        written = self._written_key
        key = Key(written.fifths + written.fifths_for(self._semitones), written.mode).respelled()
        self._fifths = key.fifths - written.fifths
        self.context = self.context._replace(key=key)

    @property
    def is_unfinished(self) -> bool:
        """Whether a tuplet or a broken rhythm still waits for a note."""
        return bool(self._tuplets or self._broken != (1, 1))

    def note(self, match: re.Match[str]) -> None:
        sharps, step, length = grammar.read_note(match["note"])
        self._add([self._pitch(sharps, step)], grammar.read_length(length, self.unit))

    def rest(self, match: re.Match[str]) -> None:
        self._add([], grammar.read_length(match["rest"][1:], self.unit))

    def chord(self, match: re.Match[str]) -> None:
        """A chord lasts as long as its first note (ABC 2.1, section 4.17)."""
        inside = re.sub(r'"[^"]*"', "", match["inside"][1:-1])
        notes = list(grammar.CHORD_NOTE.finditer(inside))
        if not notes or grammar.CHORD_FILLER.sub("", grammar.CHORD_NOTE.sub("", inside)):
            raise NotationError("a chord that holds something other than notes", match["chord"])
        limits.check(len(notes), limits.CHORD_NOTES, "notes in a chord")
        pitches = [
            self._pitch(*grammar.read_note("".join(filter(None, note.groups()[:3])))[:2]) for note in notes
        ]
        length = grammar.read_length(match["scale"], grammar.read_length(notes[0][4], self.unit))
        event = self._add(sorted({pair[1].midi: pair for pair in pitches}.values()), length)
        tied = {sounding.midi for (_, sounding), note in zip(pitches, notes, strict=True) if note[5]}
        event.tied = tuple(pitch for pitch in event.pitches if pitch.midi in tied)

    def rest_bars(self, match: re.Match[str]) -> None:
        count = int(match["rest_bars"][1:] or 1)
        limits.check(len(self.bars) + count, limits.WRITTEN_BARS, "written bars")
        if not self.context.meter.beats:
            raise NotationError("a whole-bar rest in free meter", match["rest_bars"])
        for index in range(count):
            if index:
                self.end_bar()
            self._add([], self.context.meter.length)

    def grace(self, match: re.Match[str]) -> None:
        """Grace notes are left out, but their accidentals hold."""
        for text in _GRACE_NOTE.findall(match["grace"]):
            if grammar.NOTE.fullmatch(text):
                self._accidentals.read(*grammar.read_note(text)[:2])

    def text(self, match: re.Match[str]) -> None:
        if not self.symbol:
            self.symbol = grammar.read_symbol(match["text"][1:-1])
            if self._fifths:
                self.symbol = move_symbol(self.symbol, self._fifths)

    def tie(self, match: re.Match[str]) -> None:
        if self._last:
            self._last.tied = self._last.pitches

    def broken(self, match: re.Match[str]) -> None:
        if not self._last or self._broken != (1, 1):
            raise NotationError("a broken rhythm sign with no note before it")
        divisor = 2 ** len(match["broken"])
        before, after = (2 * divisor - 1, 1) if match["broken"][0] == ">" else (1, 2 * divisor - 1)
        self._last.written = grammar.exact(self._last.written, before, divisor)
        self._broken = after, divisor

    def tuplet(self, match: re.Match[str]) -> None:
        notes, time, count = grammar.read_tuplet(match["tuplet"], self.context.meter)
        if self._tuplets:
            outer = self._tuplets[-1]
            if count > outer[2] or (self._regroup and count == outer[2]):
                raise NotationError("a tuplet starts before the one before it has all its notes")
            limits.check(len(self._tuplets) + 1, limits.TUPLET_NESTING, "nested tuplets")
            outer[2] -= count
            notes, time = notes * outer[0], time * outer[1]
        self._tuplets.append([notes, time, count])
        self._regroup = True

    def overlay(self, match: re.Match[str]) -> None:
        """`&` lasts to the bar line, or between `(&` and `&)` to the closing sign."""
        sign = match["overlay"]
        self.in_overlay = sign == "&"
        self.in_overlay_span = sign == "(&" or (self.in_overlay_span and sign == "&")

    def ending(self, match: re.Match[str]) -> None:
        self.end_bar()
        self.open_bar.ending = grammar.read_ending(match["ending"])

    def bar(self, match: re.Match[str]) -> None:
        self.end_bar()
        if match["sign"] != "|":
            self._sign(match["sign"].replace(" ", ""))
        if match["numbers"]:
            self.open_bar.ending = grammar.read_ending(match["numbers"])

    def end_bar(self) -> None:
        self.in_overlay = False
        if self._accidentals.by_step:
            self._accidentals = grammar.Accidentals(self._accidentals.signature)
        if self.open_bar.events:
            self.bars.append(self.open_bar)
            self.open_bar = Bar()
            limits.check(len(self.bars), limits.WRITTEN_BARS, "written bars")

    def _sign(self, sign: str) -> None:
        core = sign.strip(":")
        before = len(sign) - len(sign.lstrip(":")) if core else 1
        if self.bars and before:
            limits.check(before + 1, limits.PASSES, "passes of a repeat")
            self.bars[-1].close, self.bars[-1].passes = END_REPEAT, before + 1
            self.open_bar.opens, self.open_bar.ending = False, ()
        elif self.bars and ":" in core:  # such as `|:|`
            self.bars[-1].close = END_REPEAT
        elif self.bars and core not in ("|", "[|]"):
            self.bars[-1].close = self.bars[-1].close or DOUBLE_BAR
        self.open_bar.opens |= sign.endswith(":")

    def _pitch(self, sharps: int | None, step: int) -> tuple[Pitch, Pitch]:
        if sharps is None and self._last and self._last.tied:
            for written, sounding in self._last_written:
                if written.step == step and sounding in self._last.tied:
                    return written, sounding  # a tie carries its accidental over the bar line
        written = sounding = self._accidentals.read(sharps, step, self.reach)
        if self._semitones or self._fifths:
            sounding = written.moved(self._semitones, self._fifths)
        if not 0 <= sounding.midi <= 127:
            raise NotationError("a note outside the range of MIDI")
        return written, sounding

    def _add(self, pitches: list[tuple[Pitch, Pitch]], length: int) -> Event:
        if self._broken != (1, 1):
            length, self._broken = grammar.exact(length, *self._broken), (1, 1)
        sounding = (pitches[0][1],) if len(pitches) == 1 else tuple(pair[1] for pair in pitches)
        event = self._last = Event(sounding, length, self.context, self.symbol)
        self._last_written, self.symbol = pitches, ""
        if self._tuplets:
            notes, time, _ = self._tuplets[-1]
            grammar.exact(length, time, notes)
            event.tuplet = Tuplet(notes, time, first=self._regroup or not self.open_bar.events)
            self._tuplets[-1][2] -= 1
            self._regroup = not self._tuplets[-1][2]
            while self._tuplets and not self._tuplets[-1][2]:
                self._tuplets.pop()
        self.open_bar.events.append(event)
        return event
