"""Folders of music: find the files, read what can be read, and account for the rest."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ritornello.notation.errors import NotationError
from ritornello.notation.loading import EXTENSIONS, Music, read_music


@dataclass
class Report:
    """How many pieces were read, and every file or tune that was not."""

    read: int = 0
    problems: list[NotationError] = field(default_factory=list)

    @property
    def causes(self) -> Counter[str]:
        return Counter(problem.cause for problem in self.problems)

    def summary(self) -> str:
        """The counts by cause."""
        lines = (f"{count:>7,}  {cause}" for cause, count in self.causes.most_common())
        return "\n".join((f"{self.read:,} read, {len(self.problems):,} left out", *lines))

    def __str__(self) -> str:
        """The counts, then one line for each problem."""
        return "\n".join(
            (self.summary(), "", *(" ".join(str(error).splitlines()) for error in self.problems))
        )


def find_files(
    folder: str | os.PathLike[str], report: Report, extensions: Iterable[str] = EXTENSIONS
) -> list[Path]:
    """The music files at any depth under a folder, in order; a file stands for itself.

    Links are followed once. Hidden folders, macOS's `._` companions, and files that are not music are passed
    over. Music of another format, and folders that cannot be listed, go into the report.
    """
    root = Path(folder)
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise FileNotFoundError(f"no such file or folder: {root}")
    wanted, seen, files = tuple(extensions), set(), []
    walk = os.walk(root, followlinks=True, onerror=lambda error: report.problems.append(_unreadable(error)))
    for parent, folders, names in walk:
        if os.path.realpath(parent) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith("._")):
            if name.lower().endswith(wanted):
                files.append(Path(parent, name))
            elif name.lower().endswith(EXTENSIONS):
                report.problems.append(
                    NotationError("a format not used here", source=str(Path(parent, name)))
                )
    return files


def read_file(path: Path, report: Report, *, tunes: bool = False) -> Sequence[Music]:
    """The pieces in a file that can be read. What cannot goes into the report."""
    pieces: Sequence[Music] = []
    try:
        pieces = read_music(path, tunes=tunes, on_error=report.problems.append)
    except NotationError as error:
        report.problems.append(error.with_traceback(None))
    except OSError as error:
        report.problems.append(_unreadable(error).at(source=str(path)))
    report.read += len(pieces)
    return pieces


def _unreadable(error: OSError) -> NotationError:
    return NotationError("cannot be opened", error.strerror or "", source=error.filename or "")


def read_corpus(
    folder: str | os.PathLike[str], *, tunes: bool = False
) -> tuple[list[tuple[Path, Music]], Report]:
    """Every piece under a folder, each with its file, and a report of what was left out."""
    report = Report()
    files = find_files(folder, report)
    return [(path, piece) for path in files for piece in read_file(path, report, tunes=tunes)], report
