"""The words of an ABC tune body, and how each is read and spelt.

The reader takes a body apart with `LEXEME` and the `read_` functions. The writer puts it together with the
`spell_` functions, and constrained decoding offers the model only what those spell.
"""

import re
from fractions import Fraction
from functools import lru_cache

from ritornello.notation import limits
from ritornello.notation.errors import NotationError
from ritornello.notation.theory import CHORD_SYMBOL, EIGHTH, LETTERS, MIDDLE_C, WHOLE, Meter, Pitch, natural

UNIT = EIGHTH
"""The unit note length of canonical ABC."""
ACCIDENTALS = {"__": -2, "_": -1, "=": 0, "^": 1, "^^": 2}
CONTROL_CODE = re.compile(r"\[(SECS|BARS|SIM)_(\d+)\]")

_SIGNS = {sharps: sign for sign, sharps in ACCIDENTALS.items()}
_LENGTH = r"\d{0,4}(?:/{1,6}\d{0,4})?"
_PITCH = r"(\^\^|__|[\^_=])?([A-Ga-g])([,']{0,8})"
_NUMBERS = r"\d\d?(?:[,-]\d\d?){0,31}"
_SILENT = "|".join(
    (
        r"[\s`\\$\#*;?@]|y[\d/]{0,9}",  # layout, and the characters that the standard reserves
        r"\((?![\d&])[,']?|\)",  # slurs
        r"[~.H-WYuv]|(?:k|(?<![A-Za-z])[h-tw])(?![h-tw\s]|\Z)",  # one-letter decorations, unless in a word
        r"D\.[CS]\.(?=[\s|:]|\Z)",  # the last dot shows that these are no notes
        r"![^!\s|\[\]:]{1,40}!|!(?=[^!\"]{0,40}[ilmno])[^!|\"]{1,40}!|!",  # a named decoration, or an old line break
        r"\+(?:f+|[\d+]|(?=[^+]{0,40}[h-w.<>()])[^+|]{1,40})\+",  # the same, as ABC 2.0 wrote it
    )
)
NOTE = re.compile(f"{_PITCH}({_LENGTH})")
# Groups are atomic, not possessive: early releases of Python 3.11 misread `(?:...)*+`.
CHORD_NOTE = re.compile(f"(?>(?:{_SILENT})*){NOTE.pattern}(\\.?-[,']?)?")
CHORD_FILLER = re.compile(f"{_SILENT}|[zx]{_LENGTH}")
LEXEME = re.compile(
    rf"""(?>(?:{_SILENT})*)(?:
      (?P<note>{NOTE.pattern})
    | (?P<bar>(?P<sign>(?::+[ ]*(?=[|\]])|::|\[(?=\|)|[|\]])(?>(?:[|\]:]|\[(?=\|)|[ ]+:(?![ ]*[|:]))*))
              (?:[ ]*(?P<numbers>{_NUMBERS}))?)
    | (?P<text>"(?>(?:[^"\\]|\\.){{0,500}})"|"[^"]{{0,500}}+")
    | (?P<broken>>{{1,3}}|<{{1,3}})
    | (?P<tie>-[,']?)
    | (?P<tuplet>\(\d\d?(?::\d{{0,2}}(?![|:]\|)(?::\d{{0,2}})?)?)
    | (?P<rest>[zx]{_LENGTH})
    | (?P<rest_bars>[ZX]\d{{0,9}})
    | (?P<grace>\{{[^{{}}|]*+\}})
    | (?P<field>\[[A-Za-z]:[^\]]{{0,500}}+\])
    | (?P<ending>\[{_NUMBERS})
    | (?P<chord>(?P<inside>\[[^\[\]|]*+\]|\+[^+|]++\+)(?P<scale>{_LENGTH}))
    | (?P<overlay>\(&|&\)?)
    | (?P<symbol>[h-tw])
    | (?P<comment>%.*|\Z)
    | (?P<unknown>.)
    )""",
    re.VERBOSE | re.ASCII,
)
_TYPOGRAPHY = str.maketrans(
    {"\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'", "\u2013": "-", "\u266f": "#", "\u266d": "b"}
    | dict.fromkeys("\u00a0\u2009\u200b\u202f\u3000", " ")
)


def plain(line: str) -> str:
    """Undo what word processors and web pages do to quotes, dashes and spaces."""
    return line if line.isascii() else line.translate(_TYPOGRAPHY)


def exact(ticks: int, times: int, divisor: int) -> int:
    """`ticks * times / divisor`, if that is a length that a tune can hold."""
    if (
        not times
        or not divisor
        or ticks * times % divisor
        or not WHOLE <= 1024 * ticks * times // divisor <= 2**18 * WHOLE
    ):
        raise NotationError("impossible note length")
    return ticks * times // divisor


@lru_cache(maxsize=1024)
def read_length(text: str, unit: int) -> int:
    """`3/2`, `//` or the like, in ticks."""
    times, *divisors = text.split("/")
    return exact(unit, int(times or 1), int(divisors[-1] or 2) * 2 ** (len(divisors) - 1) if divisors else 1)


@lru_cache(maxsize=1024)
def spell_length(ticks: int) -> str:
    times, divisor = Fraction(ticks, UNIT).as_integer_ratio()
    if max(times, divisor) > 9999:
        raise NotationError("impossible note length")
    if times == 1:
        return "" if divisor == 1 else "/" if divisor == 2 else f"/{divisor}"
    return str(times) if divisor == 1 else f"{times}/{divisor}"


@lru_cache(maxsize=4096)
def read_note(text: str) -> tuple[int | None, int, str]:
    """A note's accidental, in sharps, if it has one; its staff position; and the text of its length."""
    match = NOTE.fullmatch(text)
    assert match
    sign, letter, marks, length = match.groups()
    octave = letter.islower() + marks.count("'") - marks.count(",")
    return ACCIDENTALS.get(sign), MIDDLE_C + LETTERS.index(letter.upper()) + 7 * octave, length


@lru_cache(maxsize=1024)
def spell_step(step: int) -> str:
    octave, letter = divmod(step - MIDDLE_C, 7)
    return LETTERS[letter].lower() + "'" * (octave - 1) if octave > 0 else LETTERS[letter] + "," * -octave


def read_tuplet(text: str, meter: Meter) -> tuple[int, int, int]:
    """`(p:q:r`: p notes in the time of q, for the next r notes."""
    notes, time, count, *_ = (*text[1:].split(":"), "", "")
    usual = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}.get(int(notes), 3 if meter.compound else 2)
    tuplet = int(notes), int(time or usual), int(count or notes)
    if not all(tuplet):
        raise NotationError("impossible tuplet", text)
    return tuplet


def spell_tuplet(notes: int, time: int, count: int) -> str:
    if max(notes, time, count) > 99:
        raise NotationError("impossible tuplet")
    return (
        f"({notes}"
        if (notes, time, count) in ((3, 2, 3), (2, 3, 2), (4, 3, 4))
        else f"({notes}:{time}:{count}"
    )


def read_ending(text: str) -> tuple[int, ...]:
    """`1,3-5` as the passes that it names."""
    spans = [[int(number) for number in span.split("-")] for span in text.lstrip("[").split(",")]
    passes = sorted({number for span in spans for number in range(span[0], span[-1] + 1)})
    if not passes or passes[0] == 0:
        raise NotationError("impossible ending", text)
    limits.check(passes[-1], limits.PASSES, "passes of a repeat")
    return tuple(passes)


@lru_cache(maxsize=1024)
def read_symbol(text: str) -> str:
    """The chord symbol between two quotes, in one spelling; nothing if it is other text."""
    text = re.sub(r"\([A-G].*|;.*", "", text[:80]).strip()  # alternatives
    text = re.sub(r"(?<=/[a-g])\+$", "#", re.sub(r"(?<=[A-G#b])d$", "dim", text))  # Nottingham's spellings
    match = CHORD_SYMBOL.fullmatch(text)
    if not match:
        return ""
    root, quality, bass = match.groups()
    quality = "" if quality in ("maj", "M") else quality.replace("min", "m").replace("M", "maj")
    return root + quality + (f"/{bass.capitalize()}" if bass else "")


class Accidentals:
    """The accidentals in force in a bar.

    ABC 2.1 carries an accidental to every octave, and staff notation only to its own. Both are tracked,
    so that canonical ABC can be written to read the same by either rule.
    """

    __slots__ = ("by_letter", "by_step", "signature")

    def __init__(self, signature: tuple[int, ...]) -> None:
        self.signature = signature
        self.by_letter: dict[int, int] = {}
        self.by_step: dict[int, int] = {}

    def read(self, sharps: int | None, step: int, reach: str = "pitch") -> Pitch:
        """The pitch of a note; `reach` is the value of `propagate-accidentals`."""
        if sharps is None:
            sharps = self.signature[step % 7]
            if self.by_step and reach != "not":
                sharps = (
                    self.by_letter.get(step % 7, sharps)
                    if reach == "pitch"
                    else self.by_step.get(step, sharps)
                )
        else:
            self.by_letter[step % 7] = self.by_step[step] = sharps
        return _pitch(step, sharps)

    def spelling(self, pitch: Pitch) -> str:
        """A pitch as it would be written next."""
        step, sharps = pitch.step, pitch.sharps
        usual = self.signature[step % 7]
        if sharps == self.by_letter.get(step % 7, usual) == self.by_step.get(step, usual):
            return spell_step(step)
        return _SIGNS[sharps] + spell_step(step)

    def spell(self, pitch: Pitch) -> str:
        """Write a pitch, and remember its accidental."""
        text = self.spelling(pitch)
        if text[0] in ACCIDENTALS:
            self.read(pitch.sharps, pitch.step)
        return text


@lru_cache(maxsize=1024)
def _pitch(step: int, sharps: int) -> Pitch:
    return Pitch(natural(step) + sharps, step)
