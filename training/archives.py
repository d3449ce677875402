"""Unpack the music and the split tables of a zip or tar archive, and nothing else."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from ritornello.notation import NotationError, Report, limits
from ritornello.notation.loading import EXTENSIONS
from ritornello.training.split_tables import is_table

ARCHIVE_EXTENSIONS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MOST_MEMBERS = 5_000_000
MOST_FOLDER_DEPTH = 64
MOST_GROWTH = 200
"""How many times its own size an archive may unpack to, beyond the size of one large file."""
_ZIP_UTF8 = 0x800
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)

_Member = tuple[str, int, Callable[[], Any] | None]
"""A name, a size, and the way to open it if it is a plain file."""


def unpack(
    archive: Path, folder: Path, report: Report, split_table: str | None, noted: tuple[str, ...]
) -> None:
    """Links, and files that are too large to read, go into the report.

    Args:
        noted: Files with these endings are left empty, so that they can be named.
    """
    room = limits.MIDI_BYTES + MOST_GROWTH * archive.stat().st_size
    try:
        for number, (name, size, opener) in enumerate(_members(archive)):
            path = PureWindowsPath(name)  # which takes either slash, and knows drives
            if path.anchor or ".." in path.parts:
                raise ValueError(f"{archive}: {name!r} points outside the archive")
            room -= size
            if room < 0:
                raise ValueError(f"{archive}: unpacks to over {MOST_GROWTH} times its size")
            if number >= MOST_MEMBERS or len(path.parts) > MOST_FOLDER_DEPTH:
                raise ValueError(
                    f"{archive}: over {MOST_MEMBERS:,} files or {MOST_FOLDER_DEPTH} folders deep"
                )
            target, table = folder.joinpath(*path.parts), is_table(path.name, split_table)
            if name.lower().endswith(noted):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.touch()
            if not (table or name.lower().endswith(EXTENSIONS)):
                continue
            if opener is None:
                report.problems.append(NotationError("a link in an archive", source=str(target)))
            elif size > limits.MIDI_BYTES:
                cause = f"over the limit of {limits.MIDI_BYTES:,} bytes"
                if table:
                    raise ValueError(f"{archive}: {name!r} is {cause}")
                report.problems.append(NotationError(cause, source=str(target)))
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                with opener() as source, open(target, "wb") as copy:
                    shutil.copyfileobj(source, copy)
    except _DAMAGED as error:
        raise ValueError(f"{archive}: the archive cannot be read: {error}") from None


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 and does not flag them so."""
    if not entry.flag_bits & _ZIP_UTF8:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _members(archive: Path) -> Iterator[_Member]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    link = stat.S_ISLNK(entry.external_attr >> 16)
                    yield _name(entry), entry.file_size, None if link else partial(zipped.open, entry)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if not member.isdir():
                    yield (
                        member.name,
                        member.size,
                        partial(tar.extractfile, member) if member.isfile() else None,
                    )
