"""The ids of both MIDI notations. They differ only in ids 128-255, and in `duration` having more."""

from functools import cache
from typing import NamedTuple

import numpy as np

NOTATIONS = ("duration", "note-off")
STEPS_PER_SECOND = 100
LONGEST_SHIFT = 100
LONGEST_DURATION = 400
"""In steps. Only this Duration may be followed by another, which adds to it."""

NOTE_ON, NOTE_OFF, DURATION, TIME_SHIFT, VELOCITY, SPECIAL = range(6)
FIRST_RELEASE, FIRST_SHIFT, FIRST_VELOCITY = 128, 256, 356
END, PAD, START, FIRST_LONG_DURATION = 388, 389, 390, 391


class Vocabulary(NamedTuple):
    """For each id: its name, its kind, and its pitch, steps or velocity bin."""

    tokens: list[str]
    kinds: np.ndarray
    values: np.ndarray


@cache
def vocabulary(notation: str) -> Vocabulary:
    if notation not in NOTATIONS:
        raise ValueError(f"notation must be {' or '.join(NOTATIONS)}, not {notation!r}")
    release = ("Duration", DURATION) if notation == "duration" else ("NoteOff", NOTE_OFF)
    rows = [
        *((f"NoteOn_{pitch}", NOTE_ON, pitch) for pitch in range(128)),
        *((f"{release[0]}_{value}", release[1], value) for value in range(128)),
        *((f"TimeShift_{steps}", TIME_SHIFT, steps) for steps in range(1, LONGEST_SHIFT + 1)),
        *((f"Velocity_{level}", VELOCITY, level) for level in range(32)),
        *((name, SPECIAL, 0) for name in ("</s>", "<pad>", "<s>")),
    ]
    if notation == "duration":
        rows += [(f"Duration_{steps}", DURATION, steps) for steps in range(128, LONGEST_DURATION + 1)]
    tokens, kinds, values = zip(*rows, strict=True)
    return Vocabulary(list(tokens), np.array(kinds), np.array(values))
