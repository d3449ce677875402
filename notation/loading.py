"""Read music of any format, by its file name or by its content."""

import os
from collections.abc import Sequence
from pathlib import Path

from ritornello.notation.abc.reader import OnError, decode_abc, parse_abc, read_abc
from ritornello.notation.errors import NotationError
from ritornello.notation.midi.reader import read_midi
from ritornello.notation.performance import Performance
from ritornello.notation.scores import read_score, read_score_tune
from ritornello.notation.tune import Tune

Music = Performance | Tune
Source = Music | str | os.PathLike[str] | bytes

MIDI_EXTENSIONS = (".mid", ".midi", ".rmi", ".kar", ".smf")
ABC_EXTENSIONS = (".abc",)
SCORE_EXTENSIONS = (".musicxml", ".xml", ".mxl", ".krn")
EXTENSIONS = MIDI_EXTENSIONS + ABC_EXTENSIONS + SCORE_EXTENSIONS


def read_music(
    path: str | os.PathLike[str], *, tunes: bool = False, on_error: OnError | None = None
) -> Sequence[Music]:
    """Every piece in a file. MIDI is a `Performance` and ABC is tunes; a score is a `Tune` only with `tunes`."""
    extension = Path(path).suffix.lower()
    if extension in ABC_EXTENSIONS:
        return read_abc(path, on_error=on_error)
    if extension in SCORE_EXTENSIONS:
        return [read_score_tune(path) if tunes else read_score(path)]
    if tunes:
        raise _not_written().at(source=os.fspath(path))
    return [read_midi(path)]


def read_content(content: bytes, *, tunes: bool = False, on_error: OnError | None = None) -> Sequence[Music]:
    """Every piece in the bytes of a MIDI or an ABC file, whichever they are. With `tunes`, MIDI is refused."""
    if not content.startswith(b"RIFF") and b"MThd" not in content[:132]:  # MacBinary has 128 bytes before it
        return parse_abc(decode_abc(content), on_error=on_error)
    if tunes:
        raise _not_written()
    return [read_midi(content)]


def _not_written() -> NotationError:
    detail = "tunes come from " + ", ".join(ABC_EXTENSIONS + SCORE_EXTENSIONS)
    return NotationError("not a file of written music", detail)


def one_piece(source: Source, *, tunes: bool = False) -> Music:
    """The one piece that a path, the bytes of a MIDI file or a music object stands for."""
    if isinstance(source, Performance | Tune):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return read_midi(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path, bytes, a Performance or a Tune, not {type(source).__name__}")
    errors: list[NotationError] = []
    pieces = read_music(source, tunes=tunes, on_error=errors.append)
    if len(pieces) + len(errors) > 1:
        detail = f"it holds {len(pieces) + len(errors)}; choose among those that read_abc returns"
        raise NotationError("one tune was expected", detail, source=os.fspath(source))
    if errors:
        raise errors[0]
    return pieces[0]


def to_performance(source: Source) -> Performance:
    """The notes of one piece, in whatever form it comes."""
    music = one_piece(source)
    return music.to_performance() if isinstance(music, Tune) else music
