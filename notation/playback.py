"""Written bars to sounding notes."""

from collections.abc import Iterable, Iterator, Sequence

from ritornello.notation import limits
from ritornello.notation.performance import Performance
from ritornello.notation.score import Bar, Event
from ritornello.notation.theory import QUARTER, symbol_pitches

VELOCITY, _CHORD_VELOCITY = 80, 50


def _timed(bars: Iterable[Bar]) -> Iterator[tuple[float, float, Event, bool]]:
    """Each event's start and end in seconds, and whether it opens a bar."""
    origin, ticks, start, tempo = 0.0, 0, 0.0, None
    for bar in bars:
        for index, event in enumerate(bar.events):
            if event.context.tempo != tempo:
                origin, ticks, tempo = start, 0, event.context.tempo
            ticks += event.length
            end = origin + 60 * ticks / (tempo.beat * tempo.per_minute)
            yield start, end, event, index == 0
            start = end


def perform(bars: Sequence[Bar], chords: bool) -> Performance:
    """Ties are merged. With `chords`, each symbol sounds until the next, and is struck again in each bar."""
    limits.check(sum(len(event.pitches) for bar in bars for event in bar.events), limits.NOTES, "notes")
    notes: list[list[float]] = []
    tied: dict[int, list[float]] = {}
    symbol = ""
    chord: list[list[float]] = []
    for start, end, event, opens_bar in _timed(bars):
        held, tied = tied, {}
        for pitch in event.pitches:
            note = held.get(pitch.midi)
            if note is None:
                notes.append(note := [start, pitch.midi, 0, VELOCITY])
            note[2] = end - note[0]
            if pitch in event.tied:
                tied[pitch.midi] = note
        if chords:
            symbol = event.symbol or symbol
            if event.symbol or (symbol and opens_bar):
                chord = [[start, midi, 0, _CHORD_VELOCITY] for midi in symbol_pitches(symbol)]
                notes += chord
                limits.check(len(notes), limits.NOTES, "notes")
            for note in chord:
                note[2] = end - note[0]
    return Performance(notes)


def midi_file(bars: Sequence[Bar], title: str, chords: bool) -> bytes:
    """With the title, the first tempo, and key and time signatures that put the bar lines where they are."""
    from ritornello.notation.midi.writer import meta_event, midi_bytes

    marks = [(0.0, meta_event(0x03, title.encode("utf-8", "replace")))] if title else []
    context = bars[0].events[0].context
    upbeat = bars[0].length if len(bars) > 1 and bars[0].length < bars[0].meter.length else 0
    current: list[bytes] = []
    bar_number = 0
    for start, _, event, opens_bar in _timed(bars):
        if not opens_bar:
            continue
        bar_number += 1
        key, (beats, unit) = event.context.key, event.context.meter
        if bar_number == 1 and upbeat:
            beats, unit = _upbeat_meter(upbeat, unit)
        signatures = [meta_event(0x59, bytes([key.fifths % 256, key.mode == "min"]))]
        if 0 < beats < 256 and unit.bit_count() == 1:
            signatures.append(meta_event(0x58, bytes([beats, unit.bit_length() - 1, 24, 8])))
        marks += [(start, signature) for signature in signatures if signature not in current]
        current = signatures
    return midi_bytes(perform(bars, chords), QUARTER * context.tempo.seconds_per_tick, marks)


def _upbeat_meter(length: int, unit: int) -> tuple[int, int]:
    while length * unit % (4 * QUARTER) and unit < 64:
        unit *= 2
    return length * unit // (4 * QUARTER), unit
