"""The values of the fields that bear on the notes: K:, V:, M:, L:, Q: and P:."""

import re
from typing import NamedTuple

from ritornello.notation import limits
from ritornello.notation.abc import grammar
from ritornello.notation.errors import NotationError
from ritornello.notation.score import Tempo
from ritornello.notation.theory import LETTERS, MODES, QUARTER, WHOLE, Key, Meter

_MODE_NAMES = {"": "maj", "m": "min", "ion": "maj", "aeo": "min"} | {mode: mode for mode in MODES}
_KEY = re.compile(
    r"(H[Pp]|[Nn]one)|([A-G][#b]?)(?:\s*((?i:m\b|(?:maj|min|ion|aeo|dor|phr|lyd|mix|loc)[a-z]*\.?)))?"
)
_SETTING = re.compile(r"""\b([a-zA-Z]{2,20}|[mst])(?:=|\s+=(?![A-Ga-g][,']*(?!\S)))\s*("[^"]*"|\S+)""")
_CLEF = re.compile(r"(?i)\b(?:treble|alto|tenor|baritone|bass|mezzo|soprano|perc|none)\d?([+-]8)?(?!\S)")
_ACCIDENTAL = re.compile(r"(\^\^|__|[\^_=])([A-Ga-g])[,']*")
_FRACTION = r"(\d{1,4})\s*/\s*(\d{1,4})"


class KeyField(NamedTuple):
    """The key, if the field names one; `exact` drops its signature; `extra` maps letters to sharps."""

    key: Key | None
    exact: bool
    extra: dict[int, int]
    shifts: dict[str, int]


def read_key(value: str) -> KeyField:
    match = _KEY.match(value)
    key, rest = None, value
    if match:
        rest = value[match.end() :]
        if match[1]:
            key = Key.of("A", "mix") if match[1][0] == "H" else Key()  # the Highland pipes' scale
        else:
            key = Key.of(match[2], _MODE_NAMES[(match[3] or "")[:3].lower()])
    shifts = read_shifts(rest)
    rest = _CLEF.sub("", _SETTING.sub("", re.sub(r"\bexp\b", " ", rest)))
    extra = {
        LETTERS.index(letter.upper()): grammar.ACCIDENTALS[sign] for sign, letter in _ACCIDENTAL.findall(rest)
    }
    if _ACCIDENTAL.sub("", rest).strip() or (key and max(map(abs, key.signature)) > 2):
        raise NotationError("unknown key", value)
    return KeyField(key, bool(re.search(r"\bexp\b", value)), extra, shifts)


def read_shifts(value: str) -> dict[str, int]:
    """The semitones by which a K: or V: field moves the sound, for each of clef, octave and transpose."""
    shifts = {}
    for clef in _CLEF.finditer(_SETTING.sub("", value)):
        shifts["clef"] = _clef_shift(clef[0])
    for name, setting in _SETTING.findall(value):
        if name == "clef":
            shifts[name] = _clef_shift(setting)
        elif name in ("octave", "transpose", "t"):
            shifts[name[0]] = read_semitones(setting) * (12 if name == "octave" else 1)
        elif name in ("shift", "sound", "instrument"):
            raise NotationError("a transposition from after ABC 2.1", f"{name}={setting}")
    return shifts


def _clef_shift(clef: str) -> int:
    return {"+8": 12, "-8": -12}.get(clef[-2:], 0)


def read_semitones(value: str) -> int:
    if not re.fullmatch(r"[+-]?\d\d?", value):
        raise NotationError("unknown transposition", value)
    return int(value)


def read_meter(value: str) -> Meter:
    """Alternating meters give no one length of bar, so they are free meter."""
    if re.fullmatch(rf"{_FRACTION}(?:[\s+]+{_FRACTION})+", value):
        return Meter()
    text = re.sub(r"[\s()]", "", value.rpartition("=")[2])
    named = {
        "c": Meter(4, 4),
        "c|": Meter(2, 2),
        "2": Meter(2, 2),
        "3": Meter(3, 4),
        "none": Meter(),
        "": Meter(),
    }
    if text.lower() in named:
        return named[text.lower()]
    if match := re.fullmatch(r"(\d{1,3}(?:\+\d{1,3}){0,31})/(\d{1,3})", text):
        meter = Meter(sum(map(int, match[1].split("+"))), int(match[2]))
        if 0 < meter.beats < 1000 and meter.unit and WHOLE % meter.unit == 0:
            return meter
    raise NotationError("unknown meter", value)


def read_unit(value: str) -> int:
    match = re.fullmatch(f"{_FRACTION}|1", value)
    if not match:
        raise NotationError("unknown unit note length", value)
    return grammar.exact(WHOLE, int(match[1] or 1), int(match[2] or 1))


def read_tempo(value: str, unit: int) -> Tempo | None:
    """None for a tempo given in words alone.

    A bare number counts quarter notes. The standard says unit notes, but players and real files do not.
    """
    text = re.sub(r'"[^"]*"|(?<=\d) *\(.*|^[A-Za-z][a-z ]{2,}', "", value.replace("\u2669", "1/4")).strip()
    if not re.search(r"\d", text):
        return None
    match = re.fullmatch(
        r"(?:([^=]{1,60})=)?\s*(?:ca?\.?\s*)?(\d{1,4}(?:\.\d{1,9})?)(?:\s*-\s*\d+)?[^\d=/]*", text
    )
    if not match or round(float(match[2])) == 0:
        raise NotationError("unknown tempo", value)
    beats = (match[1] or "1/4").strip()
    if old := re.fullmatch(r"[CL](\d{0,2}(?:/\d{1,2})?)", beats):
        beat = grammar.read_length(old[1], unit)
    elif fractions := re.findall(_FRACTION, beats):
        beat = sum(grammar.exact(WHOLE, int(times), int(divisor)) for times, divisor in fractions)
        beat = beat * 3 // 2 if beats.endswith(".") else beat
    else:
        raise NotationError("unknown tempo", value)
    per_minute = round(float(match[2]))
    quarters, rest = divmod(beat * per_minute, QUARTER)
    return Tempo(beat, per_minute) if rest or quarters > 9999 else Tempo(QUARTER, quarters)


def read_order(value: str) -> str:
    """A header's `P:(AB)2C` as `ABABC`; nothing if the field is prose."""
    if not re.fullmatch(r"[A-Z(][A-Z\d().\s]*", value):
        return ""
    groups, last = [""], ""
    for word in re.findall(r"[A-Z()]|\d{1,9}", value):
        if word == "(":
            groups.append("")
            limits.check(len(groups) - 1, limits.PART_NESTING, "nested brackets in P:")
        elif word.isdigit():
            limits.check(len(last) * int(word), limits.PARTS, "parts played")
            groups[-1] += last * (int(word) - 1)
        elif word == ")" and len(groups) == 1:
            return ""
        else:
            last = groups.pop() if word == ")" else word
            groups[-1] += last
        limits.check(len(groups[-1]), limits.PARTS, "parts played")
    return groups[0] if len(groups) == 1 else ""
