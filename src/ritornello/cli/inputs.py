"""The pieces in a file that a command is given."""

from pathlib import Path

from ritornello.notation import NotationError, limits, read_content
from ritornello.notation.loading import EXTENSIONS, Music, read_music


def named_pieces(file: Path, number: int | None, *, tunes: bool = False) -> list[tuple[str, Music]]:
    """All that can be read, or the one with this number. A file such as `tune.txt` is known by its content."""
    if file.suffix.lower() in EXTENSIONS:
        pieces = read_music(file, tunes=tunes)
    else:
        try:
            pieces = read_content(limits.read_bytes(file, limits.MIDI_BYTES), tunes=tunes)
        except NotationError as error:
            raise error.at(source=str(file)) from None
    if (number or 1) > len(pieces):
        raise ValueError(f"there is no tune {number}: {len(pieces)} can be read in {file}")
    return [
        (f"{file}, tune {at}" if len(pieces) > 1 else str(file), music)
        for at, music in enumerate(pieces, 1)
        if number in (None, at)
    ]
