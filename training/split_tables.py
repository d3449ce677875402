"""Tables that assign files to splits: `splits.csv`, and MAESTRO's own."""

import csv
import os
import re
from pathlib import Path

from ritornello.notation import NotationError, Report
from ritornello.notation.abc.reader import abc_text

SPLITS = ("train", "validation", "test")
TABLE_NAME = re.compile(r"splits\.csv|maestro-v[\d.]+\.csv", re.IGNORECASE)


def find_tables(root: Path, files: list[Path], name: str | None) -> list[Path]:
    """The table of each folder on the way to the files: that of this `name`, `splits.csv` or MAESTRO's newest."""
    folders = {folder for path in files for folder in path.parents if folder.is_relative_to(root)}
    tables = []
    for folder in sorted(folders):
        found = [one for one in os.listdir(folder) if (one == name if name else TABLE_NAME.fullmatch(one))]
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
        named = _read(table)
        for path in (path for path in files if table.parent in path.parents):
            if path in named:
                splits[path] = named.pop(path)
            else:
                del splits[path]
                report.problems.append(NotationError(f"not named in {table.name}", source=str(path)))
        report.problems += [
            NotationError(f"in {table.name} but not found", source=str(path)) for path in named
        ]
    return splits


def _read(table: Path) -> dict[Path, str]:
    lines = abc_text(table).strip().splitlines() or [""]
    delimiter = max(",;\t", key=lines[0].count)
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    except csv.Error as error:
        raise ValueError(f"{table}: {error}") from None
    header = ["file" if cell == "midi_filename" else cell.lower() for cell in rows[0]]
    if not {"file", "split"} <= set(header):
        raise ValueError(f"{table}: the first line must name the columns `file,split`")
    splits: dict[Path, str] = {}
    for row in filter(any, rows[1:]):
        cells = dict(zip(header, row, strict=False))
        file, split = cells.get("file", ""), cells.get("split", "").lower()
        if split not in SPLITS or splits.setdefault(table.parent / file.replace("\\", "/"), split) != split:
            raise ValueError(f"{table}: {file} needs one split of {', '.join(SPLITS)}, not {split!r}")
    return splits
