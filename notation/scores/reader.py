"""What music21 has parsed, as a tune or a performance."""

import os
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import music21
import numpy as np

from ritornello.notation import limits, repeats
from ritornello.notation.abc.grammar import exact, read_symbol
from ritornello.notation.errors import NotationError
from ritornello.notation.performance import Performance
from ritornello.notation.playback import VELOCITY
from ritornello.notation.score import DOUBLE_BAR, END_REPEAT, Bar, Context, Event, Tempo, Tuplet
from ritornello.notation.scores.chord_kinds import KINDS
from ritornello.notation.scores.parsing import read_parts, sounding
from ritornello.notation.theory import MODES, QUARTER, Key, Meter, Pitch
from ritornello.notation.tune import Tune

_QUALITIES = {kind: quality for quality, kind in KINDS.items()} | {
    "dominant-seventh": "7",
    "half-diminished-seventh": "m7b5",
    "minor-major-seventh": "mmaj7",
}
_SECTION_LINES = ("double", "final", "heavy-light", "heavy-heavy")


def read_performance(path: str | os.PathLike[str]) -> Performance:
    return read_parts(path, _performance)


def read_tune(path: str | os.PathLike[str]) -> Tune:
    return read_parts(path, _tune)


def _heads(element: Any) -> Iterator[tuple[Any, bool]]:
    """Each note of a note or chord, and whether it is tied onward."""
    for note in element.notes if element.isChord else [element]:
        if note.pitch.ps % 1:
            raise NotationError("a microtone", place=f"bar {element.measureNumber}")
        yield note, bool(note.tie and note.tie.type in ("start", "continue"))


def _signs(score: Any, measures: list[Any]) -> list[Bar]:
    """An empty bar for each measure, with its repeat signs and endings."""
    limits.check(len(measures), limits.WRITTEN_BARS, "written bars")
    bars = {id(measure): Bar() for measure in measures}
    for measure, bar, before in zip(measures, bars.values(), (Bar(), *bars.values()), strict=False):
        for line, ended in ((measure.leftBarline, before), (measure.rightBarline, bar)):
            if isinstance(line, music21.bar.Repeat) and line.direction == "start":
                bar.opens = True
            elif isinstance(line, music21.bar.Repeat):
                limits.check(line.times or 2, limits.PASSES, "passes of a repeat")
                ended.close, ended.passes = END_REPEAT, max(line.times or 2, 2)
            elif line and line.type in _SECTION_LINES:
                ended.close = ended.close or DOUBLE_BAR
    for bracket in score[music21.spanner.RepeatBracket]:
        passes = tuple(number for number in bracket.numberRange if 0 < number <= limits.PASSES)
        bars.get(id(bracket.getFirst()), Bar()).ending = passes
    return list(bars.values())


def _tempo_marks(measures: list[Any]) -> Iterator[tuple[Any, float]]:
    """The offset and quarter notes a minute of each tempo in some measures that sound together."""
    for flat in (measure.flatten() for measure in measures):
        for mark in flat.getElementsByClass(music21.tempo.MetronomeMark):
            if quarters := mark.getQuarterBPM():
                yield flat.elementOffset(mark), quarters


def _performance(score: Any, parts: list[Any]) -> Performance:
    staves = [list(part.getElementsByClass(music21.stream.Measure)) for part in parts]
    longest = max(staves, key=len)
    bars = _signs(score, longest)
    columns = [[staff[at] for staff in staves if at < len(staff)] for at in range(len(bars))]
    heads, tempi, rate = [], [], float(Tempo().per_minute)
    for bar, column in zip(bars, columns, strict=True):
        heads.append(
            [
                (
                    Fraction(flat.elementOffset(element)),
                    Fraction(element.quarterLength),
                    staff,
                    int(note.pitch.ps),
                    tied,
                    note.volume.velocity or VELOCITY,
                )
                for staff, flat in enumerate(measure.flatten() for measure in column)
                for element in sounding(flat)
                for note, tied in _heads(element)
            ]
        )
        bar.events = [Event((), 0, Context())] * max(1, len(heads[-1]))  # only counted, against the limit
        tempi.append([(0, rate), *sorted(_tempo_marks(column))])
        rate = tempi[-1][-1][1]

    places = {id(bar): at for at, bar in enumerate(bars)}
    notes: list[list[Any]] = []
    changes: list[tuple[float, float]] = []
    held: dict[tuple[int, int, Fraction], list[list[Any]]] = {}
    time = Fraction(0)
    for at in (places[id(bar)] for run in repeats.passes(bars) for bar in run):
        changes += [(float(time + offset), quarters) for offset, quarters in tempi[at]]
        for offset, length, staff, midi, tied, velocity in sorted(heads[at]):
            waiting = held.get((staff, midi, time + offset))
            if waiting:
                note = waiting.pop()
            else:
                notes.append(note := [time + offset, 0, midi, velocity])
            note[1] = time + offset + length
            if tied:
                held.setdefault((staff, midi, note[1]), []).append(note)
        time += Fraction(
            max(measure.highestTime for measure in columns[at]) or longest[at].barDuration.quarterLength
        )
    beats, quarters = np.array([*changes, (float(time), 1)]).T
    seconds = np.concatenate(([0], np.cumsum(np.diff(beats) * 60 / quarters[:-1])))
    start, end, pitch, velocity = np.array(notes, float).reshape(-1, 4).T
    onset = np.interp(start, beats, seconds)
    return Performance.from_arrays(onset, pitch, np.interp(end, beats, seconds) - onset, velocity)


def _tune(score: Any, parts: list[Any]) -> Tune:
    measures = list(parts[0].getElementsByClass(music21.stream.Measure))
    bars, context = _signs(score, measures), Context()
    for bar, measure in zip(bars, measures, strict=True):
        flat = measure.flatten()
        kinds = (
            music21.key.KeySignature,
            music21.meter.TimeSignature,
            music21.tempo.MetronomeMark,
            music21.harmony.ChordSymbol,
        )
        marks = [(_ticks(flat.elementOffset(mark)), mark) for mark in flat.getElementsByClass(kinds)]
        position, symbol = 0, ""
        for event in _voice_events(measure):
            while marks and marks[0][0] <= position:
                mark = marks.pop(0)[1]
                context, symbol = _apply(mark, context), _symbol(mark) or symbol
            event.context, event.symbol, symbol = context, symbol, ""
            bar.events.append(event)
            position += event.length
        for _, mark in marks:
            context = _apply(mark, context)
    about = score.metadata or music21.metadata.Metadata()
    is_file_name = (about.movementName or "").lower().endswith(".krn")
    name = "" if is_file_name else about.movementName
    return Tune(bars, [("T", about.title or name or ""), ("C", about.composer or "")])


def _ticks(quarters: Any) -> int:
    return exact(QUARTER, *Fraction(quarters).as_integer_ratio()) if quarters else 0


def _voice_events(measure: Any) -> Iterator[Event]:
    """The first voice of a measure, with rests in its gaps."""
    # Where a kern spine splits inside a measure, the notes outside the split are in no voice.
    placed = [
        (_ticks(stream.elementOffset(element) + (0 if stream is measure else stream.offset)), element)
        for stream in (measure, *measure.voices[:1])
        for element in (*sounding(stream), *stream.getElementsByClass(music21.note.Rest))
        if element.quarterLength and not (element.isRest and element.style.hideObjectOnPrint)
    ]
    position, grouped = 0, False
    for start, element in sorted(placed, key=lambda pair: (pair[0], pair[1].isRest)):
        if start < position:
            continue
        if start > position:
            yield Event((), start - position, Context())
        heads = {} if element.isRest else {_pitch(note.pitch): tied for note, tied in _heads(element)}
        pitches = tuple({pitch.midi: pitch for pitch in sorted(heads)}.values())
        event = Event(
            pitches, _ticks(element.quarterLength), Context(), tied=tuple(filter(heads.get, pitches))
        )
        position = start + event.written
        if tuplets := element.duration.tuplets:
            time, notes = Fraction(element.duration.aggregateTupletMultiplier()).as_integer_ratio()
            is_first = grouped != (notes, time) or tuplets[0].type in ("start", "startStop")
            event.written, event.tuplet = exact(event.written, notes, time), Tuplet(notes, time, is_first)
        grouped = event.tuplet[:2] if event.tuplet else False  # type: ignore[assignment]
        yield event
    length = _ticks(measure.highestTime or measure.barDuration.quarterLength)
    if position < length:
        yield Event((), length - position, Context())


def _pitch(pitch: Any) -> Pitch:
    if not 0 <= pitch.ps <= 127:
        raise NotationError("a note outside the range of MIDI")
    return Pitch(int(pitch.ps), pitch.diatonicNoteNum + 6).moved(0, 0)


def _apply(mark: Any, context: Context) -> Context:
    if isinstance(mark, music21.key.KeySignature):
        mode = str(getattr(mark, "mode", "")).replace("aeolian", "minor")[:3]
        return context._replace(key=Key(mark.sharps or 0, mode if mode in MODES else "maj").respelled())
    if isinstance(mark, music21.meter.TimeSignature):
        return context._replace(meter=Meter(mark.numerator, mark.denominator))
    if isinstance(mark, music21.tempo.MetronomeMark) and (quarters := mark.getQuarterBPM()):
        per_minute, beats = Fraction(quarters).limit_denominator(4).as_integer_ratio()
        return context._replace(tempo=Tempo(QUARTER // beats, max(per_minute, 1)))
    return context


def _symbol(mark: Any) -> str:
    if not isinstance(mark, music21.harmony.ChordSymbol) or isinstance(mark, music21.harmony.NoChord):
        return ""
    root, bass = (pitch.name.replace("-", "b") for pitch in (mark.root(), mark.bass()))
    over = f"/{bass}" * (bass != root)
    return read_symbol(root + _QUALITIES.get(mark.chordKind, mark.chordKindStr or "") + over)
