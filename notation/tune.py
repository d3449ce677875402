"""A written melody."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ritornello.notation import limits, playback
from ritornello.notation import repeats as repeat_signs
from ritornello.notation.abc import writer
from ritornello.notation.errors import NotationError
from ritornello.notation.form import Form, section_slices
from ritornello.notation.performance import Performance
from ritornello.notation.rendering.labels import section_labels
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar, Event
from ritornello.notation.theory import Key, Meter, move_symbol

CREDITS = ("T", "C", "Z")
"""The text fields that a tune keeps: title, composer and transcriber."""


class Tune:
    """One voice with its chord symbols, bar lines and repeats. `read_abc` and `parse_abc` make them.

    Args:
        bars: The tune takes these over, and brings their signs and ties to canonical form.
        credits: Pairs of a letter of `CREDITS` and its text.
        order: The letters of the parts, as they are played. It is ignored unless the bars name each part once.

    Attributes:
        form: The sections, their written bars and their similarities.
    """

    def __init__(self, bars: Sequence[Bar], credits: Sequence[tuple[str, str]] = (), order: str = "") -> None:
        if not any(event.pitches for bar in bars for event in bar.events):
            raise NotationError("the tune has no notes")
        self.bars = bars
        named = [(letter, " ".join(text.split())) for letter, text in credits if text.strip()]
        self.credits = [pair for letter in CREDITS for pair in named if pair[0] == letter]
        if not self.credits or self.credits[0][0] != "T":
            self.credits.insert(0, ("T", ""))
        parts = [bar.part for bar in bars if bar.part]
        self.order = order if set(order) <= set(parts) and len(set(parts)) == len(parts) else ""
        if parts and not self.order:
            for bar in bars:
                bar.part = ""
        repeat_signs.settle_signs(bars)
        _drop_loose_ties(bars)
        self._passes = repeat_signs.passes(bars, self.order)
        texts = writer.bar_texts(bars)
        self.form = Form([texts[section] for section in section_slices(bars)])
        limits.check(len(self.form.bars), limits.SECTIONS, "sections")

    @cached_property
    def abc(self) -> str:
        """The tune in canonical ABC."""
        return writer.tune_text(self.bars, self.credits, self.order)

    @property
    def title(self) -> str:
        return self.credits[0][1]

    @property
    def key(self) -> Key:
        """The opening key; `str` gives its ABC name."""
        return self.bars[0].events[0].context.key

    @property
    def meter(self) -> Meter:
        """The opening meter; `str` gives it as `6/8`."""
        return self.bars[0].events[0].context.meter

    @property
    def labels(self) -> list[str]:
        """A letter for each section, as in `["A", "A", "B", "A'"]`. A lone upbeat has an empty one."""
        return section_labels(self.bars, self.form)

    def played_bars(self) -> list[Bar]:
        """The bars in the order of playing, by repeat signs, endings and parts."""
        return [bar for run in self._passes for bar in run]

    def to_performance(self, repeats: bool = True, chords: bool = False) -> Performance:
        """The notes as they sound, at 120 quarter notes a minute unless the tune has a tempo."""
        return playback.perform(self.played_bars() if repeats else self.bars, chords)

    def to_midi(self, chords: bool = False) -> bytes:
        """The content of a Standard MIDI File."""
        return playback.midi_file(self.played_bars(), self.title, chords)

    def to_wav(self, chords: bool = False) -> bytes:
        """The content of a WAV file: the tune on a piano, with its repeats."""
        return self.to_performance(chords=chords).to_wav()

    def save(self, path: str | os.PathLike[str], chords: bool = False) -> None:
        """Write a file in the format that its extension names.

        Args:
            path: Ends in `.abc`, `.mid`, `.musicxml`, `.wav`, `.svg` or `.html`.
            chords: Play the chord symbols as an accompaniment, in the formats that sound.
        """
        from ritornello.notation.saving import save

        save(self, path, chords)

    def written_out(self) -> "Tune":
        """The same music with no repeat signs: each pass is a section, and a lone upbeat joins the next one."""
        bars = []
        for run in self._passes:
            bars += [
                Bar([replace(event) for event in bar.events], close=bar.close and DOUBLE_BAR) for bar in run
            ]
            is_upbeat = len(run) == 1 and run[0].length < run[0].meter.length
            bars[-1].close = "" if is_upbeat else DOUBLE_BAR
        return Tune(bars, self.credits)

    def transposed(self, semitones: int) -> "Tune":
        """The tune in another key, spelt with the fewest accidentals."""

        def move(event: Event) -> Event:
            key = event.context.key
            fifths = key.fifths_for(semitones)
            if any(not 0 <= pitch.midi + semitones <= 127 for pitch in event.pitches):
                raise NotationError("a note outside the range of MIDI")
            return Event(
                tuple(pitch.moved(semitones, fifths) for pitch in event.pitches),
                event.written,
                event.context._replace(key=Key(key.fifths + fifths, key.mode)),
                event.symbol and move_symbol(event.symbol, fifths),
                event.tuplet,
                tuple(pitch.moved(semitones, fifths) for pitch in event.tied),
            )

        return Tune(
            [replace(bar, events=list(map(move, bar.events))) for bar in self.bars], self.credits, self.order
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tune) and self.abc == other.abc

    def __hash__(self) -> int:
        return hash(self.abc)

    def _repr_html_(self) -> str | None:
        from ritornello.notation.rendering.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return f"<Tune {self.title!r}: {self.key}, {self.meter}, bars {self.form.bars}>"


def _drop_loose_ties(bars: Sequence[Bar]) -> None:
    """A tie to another pitch is a slur. Before a jump, what follows differs by pass, so the tie stays."""
    for bar, after in zip(bars, (*bars[1:], None), strict=True):
        jumps = bar.close == END_REPEAT or (after and (after.ending or after.part))
        for index, event in enumerate(bar.events):
            if event.tied:
                rest = bar.events[index + 1 : index + 2]
                if rest or not jumps:
                    following = {
                        pitch.midi
                        for one in rest or (after.events[:1] if after else [])
                        for pitch in one.pitches
                    }
                    event.tied = tuple(pitch for pitch in event.tied if pitch.midi in following)
