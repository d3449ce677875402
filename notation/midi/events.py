"""The compiled inner loops of the MIDI reader: track bytes to events, and events to notes."""

import numpy as np

from ritornello.notation.compiling import compiled

# An event is a row of (tick, kind, channel, value, velocity). Channels count on from 16 on later ports.
NOTE_ON, NOTE_OFF, PEDAL, KEYS_OFF, SOUND_OFF, TEMPO = range(6)
PERCUSSION = 9

FAULTS = (
    "",
    "the track ends in the middle of an event",
    "data byte above 127",
    "data byte where a status byte belongs",
    "status byte that no MIDI file may hold",
    "a number longer than four bytes",
    "a tempo that is zero or not three bytes long",
)
_CUT, _BAD_DATA, _NO_STATUS, _BAD_STATUS, _LONG_NUMBER, _BAD_TEMPO = range(1, 7)


@compiled(inline="always")
def _number(data: np.ndarray, at: int, stop: int) -> tuple[int, int, int]:
    """A variable-length quantity: its value, the next position and a fault."""
    value = 0
    for position in range(at, at + 4):
        if position >= stop:
            return 0, position, _CUT
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1, 0
    return 0, at, _LONG_NUMBER


@compiled()
def scan_track(
    data: np.ndarray, at: int, stop: int, tick: int, events: np.ndarray, count: int
) -> tuple[int, int, int, int]:
    """Append to `events`, which has a row for each three bytes, what bears on notes in `data[at:stop]`.

    Returns the new count, the track's last tick, an index into `FAULTS` and the position reached.
    """
    running = port = 0
    while at < stop:
        delta, at, fault = _number(data, at, stop)
        if fault or at >= stop:
            return count, tick, fault or _CUT, at
        tick += delta
        status = running
        if data[at] >= 0x80:
            status = data[at]
            at += 1
        kind, value, velocity = -1, 0, 0
        if status == 0:
            return count, tick, _NO_STATUS, at
        if status < 0xF0:
            running, command = status, status >> 4
            size = 1 if command == 0xC or command == 0xD else 2
            if at + size > stop:
                return count, tick, _CUT, at
            value, velocity = data[at], data[at + size - 1]
            if (value | velocity) > 127:
                return count, tick, _BAD_DATA, at
            at += size
            if status & 15 == PERCUSSION:
                continue
            if command <= 9:
                kind = NOTE_ON if command == 9 and velocity else NOTE_OFF
            elif command == 0xB:
                if value == 64 or value == 121:  # 121 resets every controller
                    kind, value = PEDAL, int(value == 64 and velocity >= 64)
                elif value == 120:
                    kind = SOUND_OFF
                elif value >= 123:
                    kind = KEYS_OFF
        elif status == 0xFF or status == 0xF0 or status == 0xF7:
            meta = -1
            if status == 0xFF and at < stop:
                meta = data[at]
                at += 1
            if meta == 0x2F:
                break
            size, at, fault = _number(data, at, stop)
            if fault or at + size > stop:
                return count, tick, fault or _CUT, at
            if meta == 0x51:
                if size >= 3:
                    kind, value = TEMPO, data[at] << 16 | data[at + 1] << 8 | data[at + 2]
                if value == 0:
                    return count, tick, _BAD_TEMPO, at
            elif meta == 0x21 and size == 1:
                port = data[at]
            at += size
        else:
            return count, tick, _BAD_STATUS, at - 1
        if kind >= 0:
            row = events[count]
            row[0], row[1], row[2], row[3], row[4] = tick, kind, 16 * port + (status & 15), value, velocity
            count += 1
    return count, tick, 0, at


@compiled()
def pair_notes(events: np.ndarray, last_tick: int, channels: int) -> np.ndarray:
    """Rows of (start tick, end tick, pitch, velocity) from events in order of time."""
    notes = np.empty((len(events), 4), np.int64)
    # Each key has a queue of notes, oldest first: those that only the pedal holds, then those still pressed.
    following = np.empty(len(events), np.int64)
    held = np.empty(channels * 128, np.int64)
    held[:] = -1
    pressed, newest = held.copy(), held.copy()
    pedal = np.zeros(channels, np.bool_)
    count = 0
    for row in events:
        tick, kind, channel, value = row[0], row[1], row[2], row[3]
        if kind == TEMPO or (kind == PEDAL and pedal[channel] == value):
            continue
        if kind == PEDAL:
            pedal[channel] = value
        first, last = (value, value) if kind <= NOTE_OFF else (0, 127)
        for key in range(128 * channel + first, 128 * channel + last + 1):
            if kind == NOTE_OFF and pressed[key] >= 0:
                pressed[key] = following[pressed[key]]
            elif kind >= KEYS_OFF:
                # Not the notes that start on this very tick: another track's reset may be merged in after them.
                while pressed[key] >= 0 and notes[pressed[key], 0] < tick:
                    pressed[key] = following[pressed[key]]
            if kind in (NOTE_ON, SOUND_OFF) or not pedal[channel]:
                while held[key] != pressed[key]:
                    notes[held[key], 1] = tick
                    held[key] = following[held[key]]
            if kind == NOTE_ON:
                note = notes[count]
                note[0], note[1], note[2], note[3] = tick, last_tick, value, row[4]
                following[count] = -1
                if pressed[key] < 0:
                    held[key] = pressed[key] = count
                else:
                    following[newest[key]] = count
                newest[key] = count
                count += 1
    return notes[:count]
