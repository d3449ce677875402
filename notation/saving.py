"""Write music in the format that a file name asks for."""

import os
from pathlib import Path

from ritornello.notation.errors import NotationError
from ritornello.notation.performance import Performance
from ritornello.notation.rendering.page import draw, page
from ritornello.notation.rendering.sound import mp3_bytes
from ritornello.notation.tune import Tune

_SHARED = (".mid", ".midi", ".musicxml", ".wav", ".svg", ".html")
FORMATS = {Tune: (".abc", *_SHARED), Performance: _SHARED}


def check_format(kind: type, path: str | os.PathLike[str]) -> str:
    """The extension of `path`, if music of this kind can be written so."""
    extension = Path(path).suffix.lower()
    if extension not in FORMATS[kind]:
        detail = f"a {kind.__name__} is saved as {', '.join(FORMATS[kind])}"
        raise NotationError("cannot write this format", detail, source=os.fspath(path))
    return extension


def save(music: Tune | Performance, path: str | os.PathLike[str], chords: bool = False) -> None:
    """The content is made first, so music that cannot be written leaves an existing file as it was."""
    extension = check_format(Tune if isinstance(music, Tune) else Performance, path)
    Path(path).write_bytes(_content(music, extension, chords))


def _content(music: Tune | Performance, extension: str, chords: bool) -> bytes:
    if extension == ".abc" and isinstance(music, Tune):
        return music.abc.encode("utf-8", "replace")
    if extension == ".musicxml":
        from ritornello.notation.scores.writer import musicxml_bytes

        return musicxml_bytes(music)
    if extension in (".mid", ".midi"):
        return music.to_midi(chords) if isinstance(music, Tune) else music.to_midi()
    if extension == ".svg":
        return draw(music).svg().encode()
    sound = music.to_performance(chords=chords) if isinstance(music, Tune) else music
    if extension == ".wav":
        return sound.to_wav()
    return page(draw(music), mp3_bytes(sound)).encode("utf-8", "replace")
