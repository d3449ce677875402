"""How bars stand on a staff: note values, accidentals, tuplets, beams and the clef, for scores and MusicXML."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from ritornello.notation.abc.grammar import ACCIDENTALS, Accidentals
from ritornello.notation.abc.writer import beam_span, is_beamed
from ritornello.notation.errors import NotationError
from ritornello.notation.score import Bar, Event
from ritornello.notation.theory import MIDDLE_C, QUARTER, WHOLE

NOTE_TYPES = (
    "long",
    "breve",
    "whole",
    "half",
    "quarter",
    "eighth",
    "16th",
    "32nd",
    "64th",
    "128th",
    "256th",
    "512th",
    "1024th",
)
USUAL_TUPLETS = (Fraction(3, 2), Fraction(2, 3), Fraction(4, 3))
"""Their number alone says enough."""
_IN_DOUBT = 3  # the sharps of no note, so the next on that line or space states its accidental


class NoteValue(NamedTuple):
    """A length that one note can show: its ticks as it sounds, one of `NOTE_TYPES`, and its tuplet's ratio."""

    ticks: int
    type: str
    dotted: bool
    ratio: Fraction

    @property
    def flags(self) -> int:
        return max(NOTE_TYPES.index(self.type) - NOTE_TYPES.index("quarter"), 0)


class Written(NamedTuple):
    """A note, chord or rest as it is drawn. An event of an odd length is several, tied.

    Attributes:
        place: The index of its event in the bar.
        signs: Whether each of the event's pitches shows its accidental.
        tuplet, beam: Numbers that neighbours share if they may be grouped.
    """

    event: Event
    place: int
    value: NoteValue
    is_first: bool
    is_last: bool
    signs: tuple[bool, ...]
    tuplet: int
    beam: int


def note_values(event: Event) -> Iterator[NoteValue]:
    """The tied notes that make up an event."""
    ratio = Fraction(event.tuplet.notes, event.tuplet.time) if event.tuplet else Fraction(1)
    odd = Fraction(event.written, WHOLE).denominator
    odd //= odd & -odd
    implied = Fraction(odd, 1 << (odd.bit_length() - 1))  # a length such as 2/3, with no tuplet sign
    left, ratio = event.written * implied, ratio * implied
    for index, name in enumerate(NOTE_TYPES):
        value = 4 * WHOLE >> index
        while left >= value:
            dotted = left == 3 * value // 2
            taken = left if dotted else value
            yield NoteValue(int(taken / ratio), name, dotted, ratio)
            left -= taken
    if left:
        raise NotationError("a note too short for a score")


def write_bar(bar: Bar, opens_section: bool, breaks: Collection[int] = ()) -> Iterator[Written]:
    """A short bar that opens a section is an upbeat, and is beamed with the beat.

    Args:
        breaks: The events before which a line may break. There, as at a new key or meter, beams end and
            accidentals are stated again.
    """
    position = max(bar.meter.length - bar.length, 0) if opens_section else 0
    accidentals, tuplet, beam = Accidentals(()), 0, 0
    for place, (before, event) in enumerate(pairwise((None, *bar.events))):
        assert event
        if not before or place in breaks or before.context[:2] != event.context[:2]:
            altered, before = accidentals.by_step, None
            accidentals = Accidentals(event.context.key.respelled().signature)
            accidentals.by_step = dict.fromkeys(altered, _IN_DOUBT)
        tuplet += bool(event.tuplet and event.tuplet.first)
        beam += not is_beamed(before, event, position % beam_span(event.context.meter))
        position += event.length
        values = list(note_values(event))
        for index, value in enumerate(values):
            signs = tuple(accidentals.spell(pitch)[0] in ACCIDENTALS for pitch in event.pitches)
            is_alone = event.written >= QUARTER or not (value.flags and event.pitches)
            beam += is_alone
            yield Written(event, place, value, not index, index == len(values) - 1, signs, tuplet, beam)
            beam += is_alone


def groups(notes: Iterable[Written]) -> Iterator[tuple[Fraction, list[list[Written]]]]:
    """Each tuplet, or run of notes in none, as its ratio and its beams. A beam of one note is not drawn."""
    for (_, ratio), members in groupby(notes, lambda note: (note.tuplet, note.value.ratio)):
        yield ratio, [list(beamed) for _, beamed in groupby(members, lambda note: note.beam)]


def clef(bars: Sequence[Bar]) -> tuple[str, str]:
    """The sign and its line: the bass clef for music that lies mostly below middle C."""
    steps = [pitch.step for bar in bars for event in bar.events for pitch in event.pitches]
    return ("F", "4") if steps and median(steps) < MIDDLE_C else ("G", "2")
