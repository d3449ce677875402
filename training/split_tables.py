"""Tables that assign files to splits: `splits.csv`, and MAESTRO's own."""

import csv
import os
import unicodedata
from collections import Counter
from pathlib import Path

from ritornello.hub_cards.dataset import SPLIT_TABLE
from ritornello.notation import NotationError, Report
from ritornello.notation.abc.reader import abc_text

SPLITS = ("train", "validation", "test")
_SPLIT_NAMES = {"valid": "validation", "val": "validation", "dev": "validation"}


def split_name(text: str) -> str:
    """
    >>> split_name(" Val")
    'validation'
    """
    name = text.strip().lower()
    return _SPLIT_NAMES.get(name, name)


def delimiter(header: str) -> str:
    """Spreadsheets save with commas, semicolons or tabs."""
    return max(",;\t", key=header.count)


def is_table(file: str, name: str | None) -> bool:
    """Whether a file is the table of this `name` or, with none, has one of the usual names."""
    return file == name if name else bool(SPLIT_TABLE.fullmatch(file))


def find_tables(root: Path, files: list[Path], name: str | None) -> list[Path]:
    """The table of each folder on the way to the files: that of this `name`, `splits.csv` or MAESTRO's newest."""
    folders = {folder for path in files for folder in path.parents if folder.is_relative_to(root)}
    tables = []
    for folder in sorted(folders):
        found = [one for one in os.listdir(folder) if is_table(one, name)]
        tables += [folder / max(found, key=str.lower)] if found else []
    if name and not tables:
        raise FileNotFoundError(f"--split_table: the data has no table named {name}")
    return tables


def assign(files: list[Path], tables: list[Path], report: Report) -> dict[Path, str]:
    """Each file's split by the outermost table above it, or "" if there is none. Its gaps go into the report."""
    splits = dict.fromkeys(files, "")
    for table in tables:
        if any(other.parent in table.parent.parents for other in tables):
            continue
        below = [path for path in files if table.parent in path.parents]
        named = _read(table, below)
        for path in below:
            if path in named:
                splits[path] = named.pop(path)
            else:
                del splits[path]
                report.problems.append(NotationError(f"not named in {table.name}", source=str(path)))
        report.problems += [
            NotationError(f"in {table.name} but not found", source=str(path)) for path in named
        ]
    return splits


def _read(table: Path, files: list[Path]) -> dict[Path, str]:
    """A name may differ from its file's in case, or in how accents are encoded, if only one file is like it."""
    alike = Counter(map(_folded, files))
    by_folded = {folded: path for path in files if alike[folded := _folded(path)] == 1}
    splits: dict[Path, str] = {}
    for cells in _rows(table):
        file, split = cells.get("file", ""), split_name(cells.get("split", ""))
        path = table.parent / file.replace("\\", "/")
        if split not in SPLITS or splits.setdefault(by_folded.get(_folded(path), path), split) != split:
            raise ValueError(f"{table}: {file} needs one split of {', '.join(SPLITS)}, not {split!r}")
    return splits


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path)).casefold()


def _rows(table: Path) -> list[dict[str, str]]:
    """The rows under the header, which may have a title above it."""
    lines = abc_text(table).splitlines()
    try:
        for number, line in enumerate(lines):
            rows = csv.reader([line], delimiter=delimiter(line))
            header = [cell.strip().lower().replace("midi_filename", "file") for cell in next(rows)]
            if {"file", "split"} <= set(header):
                rows = csv.reader(lines[number + 1 :], delimiter=delimiter(line))
                stripped = ([cell.strip() for cell in row] for row in rows)
                return [dict(zip(header, row, strict=False)) for row in stripped if any(row)]
    except csv.Error as error:
        raise ValueError(f"{table}: {error}") from None
    raise ValueError(f"{table}: no line names the columns `file,split`")
