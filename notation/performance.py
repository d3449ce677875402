"""Notes as they sound."""

import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ritornello.notation import limits
from ritornello.notation.errors import NotationError

NOTE = np.dtype([("onset", "f8"), ("pitch", "i2"), ("duration", "f8"), ("velocity", "i2")])


class Performance:
    """One piano track.

    `notes` is a structured array with `onset`, `pitch`, `duration` and `velocity`. Times are in seconds,
    and the notes are sorted by onset, then pitch.

    >>> Performance([(0.0, 60, 0.5, 80), (0.5, 64, 0.5, 90)]).seconds
    1.0
    """

    def __init__(self, notes: np.ndarray | Iterable[Iterable[float]] = ()) -> None:
        if isinstance(notes, np.ndarray) and notes.dtype.names:
            columns = [notes[name] for name in NOTE.names or ()]
        else:
            rows = np.array([tuple(note) for note in notes] or np.empty((0, 4)), dtype=float)
            if rows.shape[1] != 4:
                raise NotationError("a note is (onset, pitch, duration, velocity)")
            columns = list(rows.T)
        self.notes = _sorted_notes(*columns)

    @classmethod
    def from_arrays(
        cls, onset: ArrayLike, pitch: ArrayLike, duration: ArrayLike, velocity: ArrayLike
    ) -> "Performance":
        """Build from one column for each field."""
        performance = cls.__new__(cls)
        performance.notes = _sorted_notes(*np.broadcast_arrays(onset, pitch, duration, velocity))
        return performance

    @property
    def seconds(self) -> float:
        """When the last note ends."""
        return float((self.notes["onset"] + self.notes["duration"]).max(initial=0.0))

    def excerpt(self, start: float, stop: float) -> "Performance":
        """The notes struck from `start` until `stop`, in seconds. Time starts at `start`, and all end by `stop`."""
        notes = self.notes[(self.notes["onset"] >= start) & (self.notes["onset"] < stop)]
        notes["duration"] = np.minimum(notes["duration"], stop - notes["onset"])
        notes["onset"] -= start
        return Performance(notes)

    def to_midi(self) -> bytes:
        """The content of a Standard MIDI File."""
        from ritornello.notation.midi.writer import midi_bytes

        return midi_bytes(self)

    def to_wav(self) -> bytes:
        """The content of a WAV file: the notes on a piano."""
        from ritornello.notation.rendering.sound import wav_bytes

        return wav_bytes(self)

    def save(self, path: str | os.PathLike[str], chords: bool = False) -> None:
        """Write a file in the format that its extension names.

        Args:
            path: Ends in `.mid`, `.musicxml`, `.wav`, `.svg` or `.html`.
            chords: As for a `Tune`. A performance has no chord symbols, so it changes nothing.
        """
        from ritornello.notation.saving import save

        save(self, path)

    def __len__(self) -> int:
        return len(self.notes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Performance) and np.array_equal(self.notes, other.notes)

    def _repr_html_(self) -> str | None:
        from ritornello.notation.rendering.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return f"<Performance: {len(self)} notes, {self.seconds:.1f} s>"


def _sorted_notes(*columns: np.ndarray) -> np.ndarray:
    onset, pitch, duration, velocity = columns
    limits.check(len(onset), limits.NOTES, "notes")
    for rule, holds in (
        ("onsets are 0 or more", onset >= 0),
        ("pitches are whole numbers from 0 to 127", (pitch >= 0) & (pitch <= 127) & (pitch == pitch.round())),
        ("durations are above 0", duration > 0),
        ("velocities run from 1 to 127", (velocity >= 1) & (velocity <= 127)),
    ):
        if not holds.all():
            raise NotationError("impossible note", rule, place=f"note {holds.argmin() + 1}")
    limits.check((onset + duration).max(initial=0), limits.SECONDS, "seconds")
    order = np.lexsort((pitch, onset))
    notes = np.empty(len(order), NOTE)
    for name, column in zip(NOTE.names or (), columns, strict=True):
        notes[name] = column[order]
    return notes
