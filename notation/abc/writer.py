"""Canonical ABC: one spelling for each piece of music, in the style of TunesFormer's training data."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ritornello.notation.abc import grammar
from ritornello.notation.score import END_REPEAT, Bar, Context, Event, Tempo
from ritornello.notation.theory import QUARTER, WHOLE, Meter, Pitch

BAR_LINE, SECTION_END, TUNE_END, REPEAT_END = " |", " ||", " |]", " :|"
SECTION_SIGNS = ("||", "|]", ":|", "|:", "::")
_BARS_PER_LINE = 4


class BarText(NamedTuple):
    """A bar's text: a start-repeat sign, the bar itself with any ending number, and the sign that closes it."""

    opening: str
    music: str
    closing: str


def header_text(context: Context, tempo: str = "") -> str:
    """The fields that a model sees, and the tempo's line if one is given."""
    return f"L:{Fraction(grammar.UNIT, WHOLE)}\n{tempo}M:{context.meter}\nK:{context.key}\n"


def tune_text(bars: Sequence[Bar], credits: Sequence[tuple[str, str]], order: str) -> str:
    """A complete tune. Its body is the model's text with tempo changes, parts and line breaks added."""
    context = bars[0].events[0].context
    lines = ["X:1", *(f"{letter}:" + text.replace("%", "\\%") for letter, text in credits)]
    if order:
        lines.append(f"P:{order}")
    tempo = "" if context.tempo == Tempo() else f"Q:{_tempo(context.tempo)}\n"
    pieces = ["\n".join(lines), "\n", header_text(context, tempo)]
    on_line = 0
    for bar, after, text in zip(bars, (*bars[1:], None), bar_texts(bars, playback=True), strict=True):
        pieces += text
        on_line += on_line > 0 or 2 * bar.length > bar.meter.length  # an upbeat takes no place on a line
        if not after or (not after.ending and (bar.close or on_line >= _BARS_PER_LINE)):
            pieces.append("\n")
            on_line = 0
    return "".join(pieces)


def bar_texts(bars: Sequence[Bar], playback: bool = False) -> list[BarText]:
    """The text of each bar; `playback` adds tempo changes and parts."""
    texts = []
    context, closing = bars[0].events[0].context, ""
    held: Sequence[Pitch] = ()
    for bar, after in zip(bars, (*bars[1:], None), strict=True):
        opening = "|:" if bar.opens and not closing.endswith(":") else ""
        music = music_text(bar.events, context, playback, held)
        if bar.ending:
            bracket = "" if closing in (BAR_LINE, REPEAT_END) and not (opening or bar.part) else "["
            music = bracket + ",".join(map(str, bar.ending)) + music
        if playback and bar.part:
            opening = f"[P:{bar.part}]{opening}"
        closing = _closing(bar, after)
        texts.append(BarText(opening, music, closing))
        context, held = bar.events[-1].context, bar.events[-1].tied
    return texts


def _closing(bar: Bar, after: Bar | None) -> str:
    joins = after and after.opens and not after.part
    if bar.close == END_REPEAT:
        return " ::" if joins and bar.passes == 2 else " " + ":" * (bar.passes - 1) + ("|:" if joins else "|")
    return TUNE_END if not after else " |:" if joins else SECTION_END if bar.close else BAR_LINE


def music_text(
    events: Sequence[Event], context: Context, playback: bool = False, held: Sequence[Pitch] = ()
) -> str:
    """The inside of a bar, given the context that holds before it and the pitches tied into it."""
    accidentals = grammar.Accidentals(context.key.signature)
    pieces = []
    position, before, broken = 0, None, ""
    span = beam_span(context.meter)
    for index, event in enumerate(events):
        if event.context != context:
            pieces.append(_changes(context, event.context, playback))
            if event.context.key != context.key:
                accidentals = grammar.Accidentals(event.context.key.signature)
            context, span = event.context, beam_span(event.context.meter)
        if held and not index:  # a tie would carry its accidental to a note that has another
            steps = {pitch.step for pitch in event.pitches if pitch not in held}
            accidentals.by_step.update((pitch.step, pitch.sharps) for pitch in held if pitch.step in steps)
        if event.symbol:
            pieces.append(f'"{event.symbol}"')
        if not is_beamed(before, event, position % span):
            pieces.append(" ")
        if event.tuplet and event.tuplet.first:
            pieces.append(grammar.spell_tuplet(*event.tuplet[:2], _tuplet_size(events, index)))
        position += event.length

        written, sign = event.written, ""
        if broken:
            written = (written + events[index - 1].written) // 2
        elif index + 1 < len(events) and (sign := _broken_sign(event, events[index + 1], position % span)):
            written = (written + events[index + 1].written) // 2
        pieces.append(_sound(event, accidentals, grammar.spell_length(written)) + sign)
        before, broken = event, sign
    return "".join(pieces)


@lru_cache(maxsize=256)
def beam_span(meter: Meter) -> int:
    """The length of a group of beamed notes, counted from the start of the bar."""
    if meter.unit >= 8 and meter.beats and meter.beats % 3 == 0:
        return 3 * WHOLE // meter.unit
    if meter.compound and meter.unit == 4:
        return 3 * QUARTER
    return 2 * QUARTER if meter.unit <= 2 or meter == (4, 4) else QUARTER


def is_beamed(before: Event | None, event: Event, into_span: int) -> bool:
    """Whether an event is written with no space before it."""
    if (
        not (before and before.pitches and event.pitches)
        or before.written >= QUARTER
        or event.written >= QUARTER
    ):
        return False
    return not event.tuplet.first if event.tuplet else bool(into_span) and not before.tuplet


def _broken_sign(event: Event, after: Event, into_span: int) -> str:
    sign = ">" if event.written == 3 * after.written else "<" if 3 * event.written == after.written else ""
    if not sign or QUARTER % (event.written + after.written) or event.tied or event.tuplet or after.symbol:
        return ""
    return sign if event.context == after.context and is_beamed(event, after, into_span) else ""


def _tuplet_size(events: Sequence[Event], first: int) -> int:
    stop = first + 1
    while stop < len(events) and (tuplet := events[stop].tuplet) and not tuplet.first:
        stop += 1
    return stop - first


def _sound(event: Event, accidentals: grammar.Accidentals, length: str) -> str:
    if not event.pitches:
        return "z" + length
    tie = "-" if event.tied == event.pitches else ""
    if len(event.pitches) == 1:
        return accidentals.spell(event.pitches[0]) + length + tie
    notes = (accidentals.spell(pitch) + "-" * (not tie and pitch in event.tied) for pitch in event.pitches)
    return f"[{''.join(notes)}]{length}{tie}"


def _changes(old: Context, new: Context, playback: bool) -> str:
    return (
        f"[K:{new.key}]" * (new.key != old.key)
        + f"[M:{new.meter}]" * (new.meter != old.meter)
        + f"[Q:{_tempo(new.tempo)}]" * (playback and new.tempo != old.tempo)
    )


def _tempo(tempo: Tempo) -> str:
    return "{}/{}={}".format(*Fraction(tempo.beat, WHOLE).as_integer_ratio(), tempo.per_minute)
