"""The music in a column of a dataset, on disk or on the Hub."""

import glob
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import datasets
from bs4.dammit import UnicodeDammit
from huggingface_hub import dataset_info

from ritornello.notation import NotationError, Report, limits
from ritornello.tokenization.abc_tokenizer import names_a_file
from ritornello.training.split_tables import SPLITS, delimiter, split_name

_BUILDERS = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "json",
    ".json": "json",
    ".arrow": "arrow",
}


class Item(NamedTuple):
    """A file, ABC text, or a file's bytes; `split` is "" where the data assigns none."""

    name: str
    content: Path | str | bytes
    split: str = ""


def local_dataset(path: Path, column: str | None) -> Any:
    """A saved dataset, a table's file or, if a column is asked for, a folder of such files. Otherwise None."""
    if (path / "dataset_dict.json").is_file() or (
        (path / "state.json").is_file() and any(path.glob("*.arrow"))
    ):
        return datasets.load_from_disk(str(path))
    with tempfile.TemporaryDirectory() as locks:  # a stream writes nothing else
        if path.is_file() and (builder := _BUILDERS.get(path.suffix.lower())):
            files, options = glob.escape(str(path)), _csv_options(path) if builder == "csv" else {}
            return datasets.load_dataset(
                builder, data_files=files, streaming=True, cache_dir=locks, **options
            )
        if path.is_dir() and column:
            return datasets.load_dataset(str(path.resolve()), streaming=True, cache_dir=locks)
    return None


def _csv_options(path: Path) -> dict[str, Any]:
    """The encoding and the delimiter with which a spreadsheet saved the file."""
    with open(path, "rb") as file:
        sample = file.read(limits.TUNEBOOK_BYTES) + file.readline(limits.TUNEBOOK_BYTES)
    decoded = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252", "latin-1"])
    header = (decoded.unicode_markup or "").lstrip().partition("\n")[0]
    return {"encoding": decoded.original_encoding, "sep": delimiter(header)}


def hub_dataset(name: str, streaming: bool) -> tuple[Any, Any]:
    """The dataset, and something that changes with each of its commits."""
    try:
        if streaming:
            commit = dataset_info(name).sha
            return datasets.load_dataset(name, revision=commit, streaming=True), commit
        loaded = datasets.load_dataset(name)
        return loaded, [part.cache_files for part in loaded.values()]
    except (OSError, datasets.exceptions.DatasetsError) as error:
        raise FileNotFoundError(f"no such file or folder: {name}; as a dataset on the Hub: {error}") from None


def dataset_items(
    name: str, loaded: Any, column: str | None, folder: Path | None, report: Report
) -> Iterator[Item]:
    """The splits are the dataset's own or, if it has just one, those of a column named `split`.

    Only a dataset on disk may name files. Their paths start from its `folder`.
    """
    parts = loaded if isinstance(loaded, Mapping) else {"train": loaded}
    for part, rows in parts.items():
        for number, (cell, split) in enumerate(_cells(name, rows, column), 1):
            place = f"{name}, {part} row {number}" if len(parts) > 1 else f"{name}, row {number}"
            split = split_name(part if len(parts) > 1 else split)
            if isinstance(cell, dict):  # a file, as `datasets` stores one
                place += f", {cell['path']}" if cell.get("path") else ""
                cell = cell.get("bytes") or cell.get("path")
            if isinstance(cell, str) and folder and names_a_file(cell.strip()):
                cell = folder / cell.strip().replace("\\", "/")
            if split and split not in SPLITS:
                report.problems.append(NotationError("a split not used here", split, source=place))
            elif cell and isinstance(cell, Path | str | bytes):
                yield Item(place, cell, split)
            else:
                report.problems.append(NotationError("a cell that holds no music", source=place))


def _cells(name: str, rows: Any, column: str | None) -> Iterator[tuple[Any, str]]:
    """Each row's music, and its `split` if it has one."""
    try:
        names = rows.column_names or list(next(iter(rows), ()))
        sides = next((one for one in names if one.strip().lower() == "split"), None)
        columns = [one for one in names if one != sides]
        column = columns[0] if column is None and len(columns) == 1 else column
        if column not in columns:
            raise ValueError(f"--column must name the music's column, one of: {', '.join(columns)}")
        labels = (rows.features or {}).get(sides)
        for row in rows.select_columns([one for one in names if one in (column, sides)]).with_format(None):
            split = row.get(sides)
            if isinstance(labels, datasets.ClassLabel) and split is not None:
                split = labels.int2str(split)
            yield row[column], "" if split is None else str(split)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
