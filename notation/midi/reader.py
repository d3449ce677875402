"""Standard MIDI Files to performances."""

import os
import struct
from collections.abc import Iterator

import numpy as np

from ritornello.notation import limits
from ritornello.notation.errors import NotationError
from ritornello.notation.performance import Performance

_MICROSECONDS_PER_BEAT = 500_000
_FRAME_RATES = {24: 24.0, 25: 25.0, 29: 30_000 / 1001, 30: 30.0}


def read_midi(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> Performance:
    """Read a MIDI file, from its path or its content.

    All pitched tracks are merged, percussion is dropped and the sustain pedal is applied.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        limits.check(len(source), limits.MIDI_BYTES, "bytes")
        return _read(bytes(source))
    try:
        return _read(limits.read_bytes(source, limits.MIDI_BYTES))
    except NotationError as error:
        raise error.at(source=os.fspath(source)) from None


def _read(data: bytes) -> Performance:
    from ritornello.notation.midi import events as compiled  # numba is slow to import, and ABC needs none

    data = _unwrap(data)
    header_size, layout, track_count, division = struct.unpack_from(">IHHH", data, 4)
    if header_size < 6 or layout > 2:
        raise NotationError("damaged MThd header", f"length {header_size}, format {layout}", "byte 4")
    raw = np.frombuffer(data, np.uint8)
    events = np.empty((len(data) // 3, 5), np.int64)
    count = last_tick = 0
    for number, (start, stop) in enumerate(_tracks(data, 8 + header_size, track_count), 1):
        first_tick = last_tick if layout == 2 else 0  # format 2 holds pieces that follow one another
        if layout == 2:
            events[count] = first_tick, compiled.TEMPO, 0, _MICROSECONDS_PER_BEAT, 0
            count += 1
        count, tick, fault, at = compiled.scan_track(raw, start, stop, first_tick, events, count)
        if fault:
            raise NotationError(compiled.FAULTS[fault], place=f"track {number}, byte {at}")
        last_tick = max(last_tick, tick)
    events = events[:count]
    limits.check((events[:, 1] == compiled.NOTE_ON).sum(), limits.NOTES, "notes")
    events = events.take(np.argsort(events[:, 0], kind="stable"), axis=0)
    notes = compiled.pair_notes(events, last_tick, int(events[:, 2].max(initial=0)) + 1)
    tempi = events[events[:, 1] == compiled.TEMPO]
    onset, end = _seconds(notes[:, :2].T, division, tempi[:, 0], tempi[:, 3])
    sounds = end > onset
    return Performance.from_arrays(onset[sounds], notes[sounds, 2], (end - onset)[sounds], notes[sounds, 3])


def _unwrap(data: bytes) -> bytes:
    """The MIDI data inside a RIFF or MacBinary wrapper, if there is one."""
    if data[:4] == b"RIFF" and data[8:12] == b"RMID":
        at = 12
        for _ in range(limits.CHUNKS):
            size = int.from_bytes(data[at + 4 : at + 8], "little")
            if data[at : at + 4] in (b"data", b""):
                data = data[at + 8 : at + 8 + size]
                break
            at += 8 + size + size % 2
    elif data[:1] == b"\0" and data[128:132] == b"MThd":
        data = data[128:]
    if data[:4] != b"MThd":
        raise NotationError("not a MIDI file: no MThd header", place="byte 0")
    if len(data) < 14:
        raise NotationError("the file ends inside its header", place=f"byte {len(data)}")
    return data


def _tracks(data: bytes, at: int, declared: int) -> Iterator[tuple[int, int]]:
    """Where each track's events lie. Tracks past the declared number are read; other chunks are skipped."""
    found = chunks = 0
    while at + 8 <= len(data):
        name, size = struct.unpack_from(">4sI", data, at)
        if name == b"MTrk":
            found += 1
            if at + 8 + size > len(data):
                place = f"track {found}, byte {len(data)}"
                raise NotationError("the file ends before the declared track length", place=place)
            yield at + 8, at + 8 + size
        elif found >= declared and not name.isalnum():
            break  # padding
        elif name == b"MThd":
            raise NotationError("a second MThd header: two files are joined in one", place=f"byte {at}")
        at += 8 + size
        chunks += 1
        limits.check(chunks, limits.CHUNKS, "chunks")
    if found < declared:
        raise NotationError("tracks are missing", f"{declared} declared, {found} found", f"byte {len(data)}")


def _seconds(ticks: np.ndarray, division: int, changes: np.ndarray, microseconds: np.ndarray) -> np.ndarray:
    if division & 0x8000:
        rate = _FRAME_RATES.get(256 - (division >> 8), 0) * (division & 0xFF)
        if rate:
            return ticks / rate
    elif division:
        changes = np.concatenate(([0], changes))
        microseconds = np.concatenate(([float(_MICROSECONDS_PER_BEAT)], microseconds))
        elapsed = np.concatenate(([0.0], np.cumsum(np.diff(changes) * microseconds[:-1])))
        span = np.searchsorted(changes, ticks, side="right") - 1
        return (elapsed[span] + (ticks - changes[span]) * microseconds[span]) / (1e6 * division)
    raise NotationError("impossible time division", f"{division:#06x}", "byte 12")
