"""Whatever a metric is given, as named pieces. What cannot be read is a piece too, so that it is counted."""

import os
import re
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ritornello.evaluation.threads import thread_count
from ritornello.notation import (
    NotationError,
    Performance,
    Report,
    Tune,
    parse_abc,
    read_content,
    to_performance,
)
from ritornello.notation.corpus import find_files, read_file
from ritornello.notation.loading import EXTENSIONS, SCORE_EXTENSIONS, Music, Source
from ritornello.notation.printable import printable

AUDIO_EXTENSIONS = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff")

_MANY_SCORES = 32  # fewer do not repay the start of other processes
_LIKE_ABC = re.compile(r"[\n|]|^\s*$|^\[(SECS|BARS|SIM)_|^[XTLMK]:(?![\\/])")


@dataclass(frozen=True)
class Recording:
    """An audio file, which is decoded only when it is measured."""

    path: Path


Input = Source | Recording
"""A path, the bytes of a MIDI or ABC file, ABC text, a `Performance` or a `Tune`."""

Inputs = Input | Sequence[Input | None]


@dataclass
class Piece:
    """Music, or the reason why there is none; and the form that was asked of it, if any."""

    name: str
    music: Music | Recording | NotationError
    form: str | None = None


def as_list(inputs: Inputs) -> list[Input | None]:
    """One input stands for a list of itself, and is not taken apart into characters."""
    is_many = isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | bytearray | memoryview)
    return list(inputs) if is_many else [inputs]  # type: ignore[arg-type, list-item]


def read_all(inputs: Inputs, **options: Any) -> list[Piece]:
    """The pieces of each input in turn, with the options of `read_pieces`."""
    return [piece for source in as_list(inputs) for piece in read_pieces(source, **options)]


def read_pieces(
    source: Input | None, *, tunes: bool = False, workers: int | None = None, progress: bool | None = None
) -> list[Piece]:
    """The pieces of one input: a folder or a tunebook has many.

    Args:
        tunes: Written music is wanted: a score is read as a `Tune`, and a string that names no file is taken
            for a failed attempt at ABC unless it ends as a music file's name does.
    """
    if source is None:
        return [Piece("", NotationError("no music was given"))]
    if isinstance(source, Performance | Tune | Recording):
        return [Piece(source.title if isinstance(source, Tune) else "", source)]
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_unnamed(bytes(source))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"expected a path, bytes, ABC text, a Performance or a Tune, not {type(source).__name__}"
        )
    if isinstance(source, str) and not os.path.exists(source):
        named_as_file = source.lower().endswith(EXTENSIONS + AUDIO_EXTENSIONS)
        if not named_as_file and (tunes or _LIKE_ABC.search(source)):
            return _read_unnamed(source)
    report = Report()
    files = find_files(source, report, EXTENSIONS + AUDIO_EXTENSIONS)
    if not files and not report.problems:
        raise ValueError(f"no music files in {os.fspath(source)}")
    shown = progress_bar("reading", progress if len(files) > 1 else False)
    read = tqdm(_read_files(files, tunes, thread_count(workers)), total=len(files), **shown)
    pieces = [piece for found in read for piece in found]
    return pieces + [Piece(printable(error.source), error) for error in report.problems]


def progress_bar(task: str, progress: bool | None) -> dict[str, object]:
    """Keywords for tqdm. With `None`, the bar shows on a terminal only."""
    return {"desc": task, "leave": False, "disable": None if progress is None else not progress}


def as_music(source: Input) -> Music | Recording:
    """The one piece that an input stands for."""
    return only_piece(read_pieces(source))


def only_piece(pieces: Sequence[Piece]) -> Music | Recording:
    if len(pieces) > 1:
        raise NotationError("one piece was expected", f"there are {len(pieces)}; `measure` takes many")
    if isinstance(pieces[0].music, NotationError):
        raise pieces[0].music
    return pieces[0].music


def as_performance(source: Input) -> Performance:
    """The notes of one piece."""
    music = as_music(source)
    if isinstance(music, Recording):
        raise NotationError("audio has no notes to count", source=str(music.path))
    return to_performance(music)


def _read_files(files: Sequence[Path], tunes: bool, workers: int) -> Iterator[list[Piece]]:
    """Scores are slow to parse. MIDI and ABC are read in less time than another process takes to send them."""
    if workers == 1 or sum(path.suffix.lower() in SCORE_EXTENSIONS for path in files) < _MANY_SCORES:
        return (_read_file(path, tunes) for path in files)
    from joblib import Parallel, delayed

    # Ctrl-C is this process's to handle. The others outlive a call, so each is told the working folder.
    pool = Parallel(
        workers, return_as="generator", initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    return pool(delayed(_read_file_in)(os.getcwd(), path, tunes) for path in files)


def _read_file_in(folder: str, path: Path, tunes: bool) -> list[Piece]:
    with chdir(folder):
        return _read_file(path, tunes)


def _read_file(path: Path, tunes: bool) -> list[Piece]:
    name = printable(str(path))
    if path.suffix.lower() in AUDIO_EXTENSIONS:
        return [Piece(name, Recording(path.absolute()))]
    report = Report()
    return _named(name, read_file(path, report, tunes=tunes), report.problems)


def _read_unnamed(content: bytes | str) -> list[Piece]:
    errors: list[NotationError] = []
    try:
        if isinstance(content, str):
            return _named("", parse_abc(content, on_error=errors.append), errors)
        return _named("", read_content(content, on_error=errors.append), errors)
    except NotationError as error:
        return [Piece("", error)]


def _named(name: str, found: Sequence[Music], errors: Sequence[NotationError]) -> list[Piece]:
    """A tune of a tunebook is named by its index in what `read_abc` returns, and its title."""
    if len(found) + len(errors) == 1:
        return [Piece(name, found[0] if found else errors[0])]
    titles = [music.title if isinstance(music, Tune) else "" for music in found]
    tunes = [Piece(printable(f"{name}[{at}] {titles[at]}"), music) for at, music in enumerate(found)]
    return tunes + [Piece(printable(f"{name} {error.place}"), error) for error in errors]
