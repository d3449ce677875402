"""What the app takes from a visitor's file: a tune's opening, or a primer."""

from pathlib import Path

from ritornello.notation import NotationError, Performance, Tune, limits, to_performance
from ritornello.notation.loading import EXTENSIONS, Music, read_music

UPLOAD_MEBIBYTES = 2
OPENING_BARS = 4


def read_opening(path: str) -> tuple[str, str]:
    """The ABC of the first bars of a file's first tune, and a remark that says what was taken."""
    tune, name = _first_piece(path, tunes=True)
    assert isinstance(tune, Tune)
    played = tune.written_out()
    has_upbeat = played.bars[0].length < played.meter.length
    count = min(played.form.bars[0], OPENING_BARS + has_upbeat)
    opening = Tune(played.bars[:count], tune.credits).abc.removeprefix("X:1\n").removeprefix("T:\n")
    closing = "|" if played.bars[count - 1].length == played.meter.length else ""
    return opening.removesuffix("|]\n") + closing, f"The opening is the start of {name}. You can edit it."


def read_primer(path: str, seconds: float) -> tuple[Performance, str]:
    """So many seconds of a file's first piece, from its first note, and a remark that says what was taken."""
    music, name = _first_piece(path, tunes=False)
    performance = to_performance(music)
    if not len(performance):
        raise NotationError("there are no pitched notes to continue", source=name)
    start = performance.notes["onset"][0]
    primer = performance.excerpt(start, start + seconds)
    return primer, f"The first {primer.seconds:.0f} seconds are from {name}."


def _first_piece(path: str, tunes: bool) -> tuple[Music, str]:
    """Errors name the file as the visitor knows it, not by its place on the server."""
    name = Path(path).name
    skipped: list[NotationError] = []
    try:
        limits.check(Path(path).stat().st_size, UPLOAD_MEBIBYTES * 2**20, "bytes")
        if Path(path).suffix.lower() not in EXTENSIONS:
            raise NotationError("not a file of music", "its name must end in " + ", ".join(EXTENSIONS))
        pieces = read_music(path, tunes=tunes, on_error=skipped.append)
        if not pieces:
            raise skipped[0]
    except NotationError as error:
        error.source = name
        raise
    except FileNotFoundError:
        raise NotationError("the upload has expired; upload it again", source=name) from None
    if (total := len(pieces) + len(skipped)) > 1:
        name = f"the first {'readable ' if skipped else ''}tune of the {total} in {name}"
    return pieces[0], name
