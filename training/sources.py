"""Whatever `--data` names, as a stream of files and rows."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import datasets
from huggingface_hub import dataset_info

from ritornello.notation import NotationError, Report
from ritornello.notation.corpus import find_files
from ritornello.tokenization.abc_tokenizer import names_a_file
from ritornello.training import split_tables
from ritornello.training.archives import ARCHIVE_EXTENSIONS, unpack
from ritornello.training.cache import file_digest

MUSIC21_BOOKS = ("oneills1850", "ryansMammoth", "airdsAirs", "miscFolk")
MUSIC21_CREDIT = (
    "O'Neill's Music of Ireland (The O'Neill's Project; GPL 2 or later), Ryan's Mammoth Collection, Aird's Airs "
    "and other public-domain books, transcribed by Ray Davies, John Chambers, Jack Campin and others, "
    "as music21 installs them."
)
_BUILDERS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".json": "json", ".arrow": "arrow"}
_SPLIT_NAMES = {"valid": "validation", "val": "validation", "dev": "validation"}


class Item(NamedTuple):
    """A file, ABC text, or a file's bytes; `split` is "" where the data assigns none."""

    name: str
    content: Path | str | bytes
    split: str = ""


class Source(NamedTuple):
    """`stamp` changes whenever the items would. `items` puts what it leaves out into a report."""

    stamp: Sequence[Any]
    items: Callable[[Report], Iterator[Item]]


def open_source(
    data: str | os.PathLike[str] | None,
    extensions: Sequence[str],
    column: str | None = None,
    streaming: bool = False,
    split_table: str | None = None,
) -> Source:
    """A folder, a file, an archive, a dataset on disk or on the Hub, or with None the tunes of music21."""
    if data is None:
        return _folders(music21_folders(), extensions, split_table)
    path = Path(data).expanduser()
    if not path.exists():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(data)):
            raise FileNotFoundError(f"no such file or folder: {path}")
        return _hub_dataset(str(data), column, streaming)
    if path.is_file() and path.name.lower().endswith(ARCHIVE_EXTENSIONS):
        stamp = [str(path), file_digest(path), split_table]
        return Source(stamp, partial(_archive_items, path, extensions, split_table))
    if path.is_file() and (builder := _BUILDERS.get(path.suffix.lower())):
        load = partial(datasets.load_dataset, builder, data_files=str(path), streaming=True)
    elif (path / "dataset_dict.json").is_file() or (path / "state.json").is_file():
        load = partial(datasets.load_from_disk, str(path))
    elif column:
        load = partial(datasets.load_dataset, str(path), streaming=True)
    else:
        return _folders([path], extensions, split_table)
    folder = path if path.is_dir() else path.parent
    files = sorted({*find_files(path, Report(), _BUILDERS), *find_files(folder, Report())})
    return Source([column, *_stamps(files)], lambda report: _rows(str(path), load, column, folder, report))


def music21_folders() -> list[Path]:
    """The tunebooks that come with music21, less the Essen collection, which is for use in music21 only."""
    spec = find_spec("music21")
    assert spec and spec.origin
    return [Path(spec.origin).parent / "corpus" / book for book in MUSIC21_BOOKS]


def _stamps(files: Sequence[Path]) -> list[tuple[str, str]]:
    return [
        (str(path), file_digest(path) if path.is_file() and os.access(path, os.R_OK) else "")
        for path in files
    ]


def _folders(roots: Sequence[Path], extensions: Sequence[str], split_table: str | None) -> Source:
    gaps = Report()
    files = [item for root in roots for item in _files(root, extensions, split_table, gaps)]

    def items(report: Report) -> Iterator[Item]:
        report.add(gaps)
        return iter(files)

    stamps = _stamps([Path(item.name) for item in files])
    return Source([str(gaps), [item.split for item in files], stamps], items)


def _files(root: Path, extensions: Sequence[str], split_table: str | None, report: Report) -> list[Item]:
    files = find_files(root, report, extensions)
    splits = split_tables.assign(files, split_tables.find_tables(root, files, split_table), report)
    return [Item(str(path), path, split) for path, split in splits.items()]


def _archive_items(
    archive: Path, extensions: Sequence[str], split_table: str | None, report: Report
) -> Iterator[Item]:
    with tempfile.TemporaryDirectory() as folder:
        unpack(archive, Path(folder), report)
        files = _files(Path(folder), extensions, split_table, report)
        for problem in report.problems:
            problem.source = problem.source.replace(folder, str(archive), 1)
        for name, _, split in files:
            yield Item(name.replace(folder, str(archive), 1), Path(name).read_bytes(), split)


def _hub_dataset(name: str, column: str | None, streaming: bool) -> Source:
    try:
        if streaming:
            version: Any = dataset_info(name).sha
            loaded = datasets.load_dataset(name, revision=version, streaming=True)
        else:
            loaded = datasets.load_dataset(name)
            version = [part.cache_files for part in loaded.values()]  # their paths hold the commit
    except (OSError, datasets.exceptions.DatasetsError) as error:
        raise FileNotFoundError(f"no such file or folder: {name}; as a dataset on the Hub: {error}") from None
    return Source([name, column, version], lambda report: _rows(name, lambda: loaded, column, None, report))


def _rows(
    name: str, load: Callable[[], Any], column: str | None, folder: Path | None, report: Report
) -> Iterator[Item]:
    """Only a dataset on disk may name files, which lie in its `folder`."""
    loaded = load()
    parts = loaded if isinstance(loaded, Mapping) else {"train": loaded}
    for part, rows in parts.items():
        for number, row in enumerate(rows, 1):
            place = f"{name}, {part} row {number}" if len(parts) > 1 else f"{name}, row {number}"
            split = str(part if len(parts) > 1 else row.get("split") or "").strip().lower()
            split = _SPLIT_NAMES.get(split, split)
            cell = _cell(name, row, column)
            if isinstance(cell, dict):  # a file, as `datasets` stores one
                place += f", {cell['path']}" if cell.get("path") else ""
                cell = cell.get("bytes") or cell.get("path")
            if isinstance(cell, str) and folder and names_a_file(cell.strip()):
                cell = folder / cell.strip().replace("\\", "/")
            if split and split not in split_tables.SPLITS:
                report.problems.append(NotationError("a split not used here", split, source=place))
            elif isinstance(cell, Path) and not (folder and _lies_in(cell, folder)):
                report.problems.append(NotationError("a file outside the dataset's folder", source=place))
            elif cell and isinstance(cell, Path | str | bytes):
                yield Item(place, cell, split)
            else:
                report.problems.append(NotationError("a cell that holds no music", source=place))


def _cell(name: str, row: dict[str, Any], column: str | None) -> Any:
    columns = [one for one in row if one != "split"]
    if column is None and len(columns) == 1:
        return row[columns[0]]
    if column not in columns:
        raise ValueError(f"{name}: --column must name the music's column, one of {', '.join(columns)}")
    return row[str(column)]


def _lies_in(path: Path, folder: Path) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))
