"""Pitches, keys, meters and chord symbols."""

import re
from functools import lru_cache
from typing import NamedTuple

WHOLE = 2**14 * 3**4 * 5**2 * 7**2 * 11 * 13 * 17 * 19
"""Lengths are whole numbers of ticks, with this many in a whole note."""
QUARTER, EIGHTH = WHOLE // 4, WHOLE // 8

LETTERS = "CDEFGAB"
MIDDLE_C = 35
MODES = {"maj": 0, "min": -3, "dor": -2, "phr": -4, "lyd": 1, "mix": -1, "loc": -5}
"""Each mode's sharps, less those of the major key on the same tonic."""
MODE_NAMES = {
    name[:3]: name for name in ("major", "minor", "dorian", "phrygian", "lydian", "mixolydian", "locrian")
}
_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
_FIFTHS = "FCGDAEB"


def natural(step: int) -> int:
    """The MIDI number of a staff position with no accidental."""
    return 12 * (step // 7) + _SEMITONES[step % 7]


def _fifths_of(name: str) -> int:
    return _FIFTHS.index(name[0]) - 1 + 7 * (name[1:].count("#") - name[1:].count("b"))


def _name_of(fifths: int) -> str:
    sharps, letter = divmod(fifths + 1, 7)
    return _FIFTHS[letter] + "#" * sharps + "b" * -sharps


class Pitch(NamedTuple):
    """A MIDI number and its position on the staff, which is `MIDDLE_C` for middle C."""

    midi: int
    step: int

    @property
    def sharps(self) -> int:
        return self.midi - natural(self.step)

    def moved(self, semitones: int, fifths: int) -> "Pitch":
        """Transposed by the interval that moves a key signature by `fifths`."""
        pitch = Pitch(self.midi + semitones, self.step + 4 * fifths + 7 * ((semitones - 7 * fifths) // 12))
        while abs(pitch.sharps) > 2:
            pitch = Pitch(pitch.midi, pitch.step + (1 if pitch.sharps > 0 else -1))
        return pitch


class Key(NamedTuple):
    """A signature, in sharps (negative for flats), and one of `MODES`."""

    fifths: int = 0
    mode: str = "maj"

    @classmethod
    def of(cls, tonic: str, mode: str = "maj") -> "Key":
        return cls(_fifths_of(tonic) + MODES[mode], mode)

    @property
    def tonic(self) -> str:
        return _name_of(self.fifths - MODES[self.mode])

    @property
    def tonic_class(self) -> int:
        """The tonic's pitch class, 0 for C."""
        return 7 * (self.fifths - MODES[self.mode]) % 12

    @property
    def signature(self) -> tuple[int, ...]:
        """The sharps on each of `LETTERS`."""
        return _signature(self.fifths)

    def respelled(self) -> "Key":
        """The same key with at most seven sharps or flats: G# major is Ab major."""
        return self if abs(self.fifths) <= 7 else Key((self.fifths + 6) % 12 - 6, self.mode)

    def fifths_for(self, semitones: int) -> int:
        """How a transposition moves the signature, to the spelling with the fewest accidentals."""
        return (self.fifths + 7 * semitones + 6) % 12 - 6 - self.fifths if semitones % 12 else 0

    def __str__(self) -> str:
        return self.tonic + ("" if self.mode == "maj" else self.mode)


@lru_cache(maxsize=64)
def _signature(fifths: int) -> tuple[int, ...]:
    return tuple((fifths + 6 - _FIFTHS.index(letter)) // 7 for letter in LETTERS)


class Meter(NamedTuple):
    """A time signature. With no beats, it is free meter."""

    beats: int = 0
    unit: int = 4

    @property
    def length(self) -> int:
        return self.beats * WHOLE // self.unit

    @property
    def compound(self) -> bool:
        return self.beats > 3 and self.beats % 3 == 0

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}" if self.beats else "none"


CHORD_SYMBOL = re.compile(
    r"([A-G][#b]?)((?:maj|min|dim|aug|sus|add|[mM+o-]|[#b]?(?:1[13]|[245679])|\([#b]?\d{1,2}\)){0,6})"
    r"(?:/([A-Ga-g][#b]?))?"
)
_CHORD_TONES = (
    ("dim7|o7", (0, 3, 6, 9)),
    ("dim|o", (0, 3, 6)),
    (r"aug|\+", (0, 4, 8)),
    ("7?sus2", (0, 2, 7)),
    ("7?sus", (0, 5, 7)),
    ("5", (0, 7)),
    ("m(?!aj)|-", (0, 3, 7)),
    ("", (0, 4, 7)),
)


def move_symbol(symbol: str, fifths: int) -> str:
    """A chord symbol in the key `fifths` away."""

    def move(name: re.Match[str]) -> str:
        place = _fifths_of(name[0]) + fifths
        return _name_of(place if -7 <= place <= 10 else (place + 5) % 12 - 5)

    return re.sub("[A-G][#b]?", move, symbol)


@lru_cache(maxsize=1024)
def symbol_pitches(symbol: str) -> list[int]:
    """A chord symbol as MIDI numbers: its bass, and above that its triad with any sixth or seventh."""
    match = CHORD_SYMBOL.fullmatch(symbol)
    assert match, "tunes hold only valid symbols"
    root, quality, bass = match.groups()
    tones = set(next(tones for pattern, tones in _CHORD_TONES if re.match(pattern, quality)))
    if re.search(r"(?<!add)(?<![#b])(7|9|11|13)", quality) and 9 not in tones:
        tones.add(11 if "maj" in quality or "M" in quality else 10)
    if "6" in quality:
        tones.add(9)
    if "b5" in quality or "#5" in quality:
        tones = tones - {7} | {6 if "b5" in quality else 8}
    root_class = 7 * _fifths_of(root) % 12
    return [36 + 7 * _fifths_of(bass or root) % 12, *sorted(48 + (root_class + tone) % 12 for tone in tones)]
