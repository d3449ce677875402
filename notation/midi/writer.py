"""Performances to Standard MIDI Files."""

import struct
from collections.abc import Sequence

import numpy as np

from ritornello.notation.compiling import compiled
from ritornello.notation.errors import NotationError
from ritornello.notation.midi.events import PERCUSSION
from ritornello.notation.performance import Performance

TICKS_PER_BEAT = 1200  # holds 10 ms at 120 beats a minute, triplets and quintuplets exactly
_LANES = 15 * 128  # pitched channels on all ports


def meta_event(kind: int, content: bytes) -> bytes:
    """A meta event, without its time."""
    return bytes([0xFF, kind]) + _number(len(content)) + content


def midi_bytes(
    performance: Performance, beat_seconds: float = 0.5, marks: Sequence[tuple[float, bytes]] = ()
) -> bytes:
    """A file at one tempo, with `marks` (seconds and a meta event each) in its first track.

    Notes of one pitch that overlap go to different channels, so that every reader pairs them rightly.
    """
    microseconds = min(max(round(beat_seconds * 1e6), 1), 0xFFFFFF)
    rate = TICKS_PER_BEAT * 1e6 / microseconds
    conductor, previous = b"\0" + meta_event(0x51, microseconds.to_bytes(3, "big")), 0
    for seconds, event in marks:
        conductor += _number(round(seconds * rate) - previous) + event
        previous = round(seconds * rate)

    notes = performance.notes
    start = np.rint(notes["onset"] * rate).astype(np.int64)
    end = np.maximum(np.rint((notes["onset"] + notes["duration"]) * rate).astype(np.int64), start + 1)
    if end.max(initial=0) >= 2**28:
        raise NotationError("too long for a MIDI file at this tempo")
    port, channel = np.divmod(lanes(start, end, notes["pitch"].astype(np.int64)), 15)
    channel += channel >= PERCUSSION
    events = np.empty((2, len(notes), 4), np.int64)
    events[..., 0] = end, start  # releases first, so that the stable sort puts them first on each tick
    events[..., 1] = 0x80 + channel, 0x90 + channel
    events[..., 2], events[..., 3] = notes["pitch"], notes["velocity"]
    tracks = [conductor]
    for number in range(port.max(initial=0) + 1):
        rows = events.compress(port == number, axis=1).reshape(-1, 4)
        body = _encode(rows.take(np.argsort(rows[:, 0], kind="stable"), axis=0)).tobytes()
        tracks.append((b"\0" + meta_event(0x21, bytes([number])) if number else b"") + body)
    chunks = (struct.pack(">4sI", b"MTrk", len(track) + 4) + track + b"\0\xff\x2f\0" for track in tracks)
    return struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), TICKS_PER_BEAT) + b"".join(chunks)


def _number(value: int) -> bytes:
    return _encode(np.array([[value]])).tobytes()


@compiled()
def lanes(start: np.ndarray, end: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """For each note, the lowest lane in which its pitch is silent, or else the last lane."""
    free_from = np.zeros((min(len(start), _LANES), 128), np.int32)
    lane = np.zeros(len(start), np.int64)
    for note in range(len(start)):
        while lane[note] < _LANES - 1 and free_from[lane[note], pitch[note]] > start[note]:
            lane[note] += 1
        free_from[lane[note], pitch[note]] = end[note]
    return lane


@compiled()
def _encode(rows: np.ndarray) -> np.ndarray:
    """Rows of a tick and some bytes, with each tick as a variable-length step from the one before."""
    out = np.empty(len(rows) * (4 + rows.shape[1]), np.uint8)
    size = previous = 0
    for row in rows:
        delta, previous = row[0] - previous, row[0]
        for shift in (21, 14, 7, 0):
            if delta >> shift or not shift:
                out[size] = delta >> shift & 0x7F | (0x80 if shift else 0)
                size += 1
        for byte in row[1:]:
            out[size] = byte
            size += 1
    return out[:size]
