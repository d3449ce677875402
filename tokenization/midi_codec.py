"""Performances to ids and back, as array operations."""

import numpy as np

from ritornello.notation import Performance, limits
from ritornello.notation.midi.writer import TICKS_PER_BEAT
from ritornello.tokenization import midi_vocabulary as v

_DEFAULT_LEVEL = 16
_SHORTEST = 0.5 / TICKS_PER_BEAT  # one tick: a note that fell between grid points stays within 5 ms
_MOST_IDS = 16 * limits.NOTES


def encode(performance: Performance, notation: str) -> np.ndarray:
    """Ids with no special tokens. Absolute times are rounded, so no error builds up."""
    notes = performance.notes
    start = np.rint(notes["onset"] * v.STEPS_PER_SECOND).astype(np.int64)
    end = np.rint((notes["onset"] + notes["duration"]) * v.STEPS_PER_SECOND).astype(np.int64)
    order = np.argsort(start * 128 + notes["pitch"], kind="stable")
    start, end, pitch, level = start[order], end[order], notes["pitch"][order], notes["velocity"][order] // 4

    # One row an event; the columns are the ids that it may need, each with how often it is written.
    ids: np.ndarray = np.zeros((len(start), 6), np.int64)
    counts: np.ndarray = np.zeros_like(ids)
    ids[:, 2], counts[:, 2] = v.FIRST_VELOCITY + level, np.diff(level, prepend=-1) != 0
    ids[:, 3], counts[:, 3] = pitch, 1
    time = start
    if notation == "duration":
        counts[:, 4], rest = np.divmod(end - start, v.LONGEST_DURATION)
        ids[:, 4], ids[:, 5], counts[:, 5] = _duration_id(np.array(v.LONGEST_DURATION)), _duration_id(rest), 1
    else:
        releases = np.zeros_like(ids)
        releases[:, 3] = v.FIRST_RELEASE + pitch
        # At one time: releases, then onsets, then the releases of notes that began at that same time.
        time = np.concatenate((start, end))
        order = np.argsort(np.concatenate((3 * start + 1, 3 * end + 2 * (end == start))), kind="stable")
        time = time[order]
        ids, counts = np.concatenate((ids, releases))[order], np.concatenate((counts, releases > 0))[order]
    counts[:, 0], rest = np.divmod(np.diff(time, prepend=0), v.LONGEST_SHIFT)
    ids[:, 0], ids[:, 1], counts[:, 1] = (
        v.FIRST_SHIFT + v.LONGEST_SHIFT - 1,
        v.FIRST_SHIFT + rest - 1,
        rest > 0,
    )
    limits.check(counts.sum(), _MOST_IDS, "tokens")
    return np.repeat(ids.ravel(), counts.ravel())


def _duration_id(steps: np.ndarray) -> np.ndarray:
    return np.where(steps < 128, v.FIRST_RELEASE + steps, v.FIRST_LONG_DURATION + steps - 128)


def decode(ids: np.ndarray, notation: str) -> Performance:
    """The notes of any ids of the vocabulary. Tokens that belong to no note are passed over.

    A NoteOn with no Duration is no note. One with no NoteOff sounds to the end.
    """
    _, kinds, values = v.vocabulary(notation)
    kind, value = kinds[ids], values[ids]
    time = np.cumsum(value * (kind == v.TIME_SHIFT))
    last_velocity = np.maximum.accumulate(np.where(kind == v.VELOCITY, np.arange(len(ids)), -1))
    level = np.append(value, _DEFAULT_LEVEL)[last_velocity]
    if notation == "duration":
        is_duration = kind == v.DURATION
        onsets = np.flatnonzero((kind[:-1] == v.NOTE_ON) & is_duration[1:])
        stops = np.append(np.flatnonzero(~is_duration | (value < v.LONGEST_DURATION)), len(ids) - 1)
        held = np.cumsum(value * is_duration)
        steps = held[stops[np.searchsorted(stops, onsets + 1)]] - held[onsets]
    else:
        onsets, ends = _pair(time, kind, value)
        steps = ends - time[onsets]
    return Performance.from_arrays(
        time[onsets] / v.STEPS_PER_SECOND,
        value[onsets],
        np.maximum(steps / v.STEPS_PER_SECOND, _SHORTEST),
        4 * level[onsets] + 2,
    )


def _pair(time: np.ndarray, kind: np.ndarray, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each NoteOn stands and when its note ends, by the pairing that the MIDI reader uses."""
    from ritornello.notation.midi import events

    at = np.flatnonzero(kind <= v.NOTE_OFF)
    rows = np.zeros((len(at), 5), np.int64)
    rows[:, 0], rows[:, 3] = time[at], value[at]
    rows[:, 1] = np.where(kind[at] == v.NOTE_ON, events.NOTE_ON, events.NOTE_OFF)
    return np.flatnonzero(kind == v.NOTE_ON), events.pair_notes(rows, int(time.max(initial=0)), 1)[:, 1]
