"""A performance as written bars, so that it can be saved as a score."""

from itertools import pairwise

import numpy as np

from ritornello.notation import limits
from ritornello.notation.midi.writer import lanes
from ritornello.notation.performance import Performance
from ritornello.notation.score import Bar, Context, Event, Tempo
from ritornello.notation.theory import WHOLE, Meter, Pitch

# At this tempo a 128th note lasts 10 ms, which is the tokenizers' grid.
_STEPS_PER_BAR, _STEPS_PER_SECOND = 128, 100
_CONTEXT = Context(meter=Meter(4, 4), tempo=Tempo(WHOLE // 8, 375))
_STEP_OF_CLASS = (0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6)


def staves(performance: Performance) -> list[list[Bar]]:
    """Chords that change wherever a note starts or ends, with ties. Notes of one pitch that overlap get more staves."""
    notes = performance.notes
    start = np.rint(notes["onset"] * _STEPS_PER_SECOND).astype(np.int64)
    end = np.maximum(
        np.rint((notes["onset"] + notes["duration"]) * _STEPS_PER_SECOND).astype(np.int64), start + 1
    )
    lane = lanes(start, end, notes["pitch"].astype(np.int64))
    bars, count = -(-end.max(initial=1) // _STEPS_PER_BAR), lane.max(initial=0) + 1
    limits.check(bars * count, limits.WRITTEN_BARS, "written bars")
    return [
        _staff(start[lane == at], end[lane == at], notes["pitch"][lane == at], bars) for at in range(count)
    ]


def _staff(start: np.ndarray, end: np.ndarray, pitch: np.ndarray, bar_count: int) -> list[Bar]:
    times = np.unique(np.concatenate((start, end, np.arange(bar_count + 1) * _STEPS_PER_BAR)))
    first, stop = np.searchsorted(times, start), np.searchsorted(times, end)
    limits.check((stop - first).sum(), limits.PLAYED_EVENTS, "tied notes in a score")
    events = [
        Event((), (after - time) * WHOLE // _STEPS_PER_BAR, _CONTEXT)
        for time, after in pairwise(times.tolist())
    ]
    for at in np.argsort(pitch, kind="stable"):
        midi = int(pitch[at])
        written = Pitch(midi, 7 * (midi // 12) + _STEP_OF_CLASS[midi % 12])
        for index in range(first[at], stop[at]):
            events[index].pitches += (written,)
            events[index].tied += (written,) if index < stop[at] - 1 else ()
    edges = np.flatnonzero(times % _STEPS_PER_BAR == 0)
    return [Bar(events[left:right]) for left, right in pairwise(edges)]
