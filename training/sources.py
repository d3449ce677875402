"""Whatever `--data` names, as a stream of files and rows."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ritornello.notation import NotationError, Report
from ritornello.notation.corpus import find_files
from ritornello.training import split_tables
from ritornello.training.archives import ARCHIVE_EXTENSIONS, unpack
from ritornello.training.cache import file_digest
from ritornello.training.dataset_rows import Item, dataset_items, hub_dataset, local_dataset
from ritornello.training.hub_files import hub_folder

MUSIC21_BOOKS = ("oneills1850", "ryansMammoth", "airdsAirs", "miscFolk")
MUSIC21_CREDIT = (
    "O'Neill's Music of Ireland (The O'Neill's Project; GPL 2 or later), Ryan's Mammoth Collection, Aird's Airs "
    "and other public-domain books, transcribed by Ray Davies, John Chambers, Jack Campin and others, "
    "as music21 installs them."
)
_UNOPENED = dict.fromkeys((*ARCHIVE_EXTENSIONS, ".7z", ".rar"), "an archive among the files: unpack it first")
_UNOPENED |= dict.fromkeys(
    (".parquet", ".jsonl"), "a dataset among the files: pass it as --data, with its --column"
)


class Source(NamedTuple):
    """`stamp` changes whenever the items would, and `place` does not. `items` reports what it leaves out."""

    place: str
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
        return _folders("music21", music21_folders(), extensions, split_table)
    path = Path(data).expanduser()
    if not path.exists():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(data)):
            raise FileNotFoundError(f"no such file or folder: {path}")
        name = str(data)
        if not column and (folder := hub_folder(name, split_table)):
            return _folders(name, [folder], extensions, split_table)
        loaded, commit = hub_dataset(name, streaming)
        return Source(name, [commit], partial(dataset_items, name, loaded, column, None))
    place = str(path.resolve())
    if path.is_file() and path.name.lower().endswith(ARCHIVE_EXTENSIONS):
        return Source(
            place, [str(path), file_digest(path)], partial(_archive_items, path, extensions, split_table)
        )
    if (loaded := local_dataset(path, column)) is None:
        return _folders(place, [path], extensions, split_table)
    return _stamped(
        place, partial(dataset_items, str(path), loaded, column, path if path.is_dir() else path.parent)
    )


def music21_folders() -> list[Path]:
    """The tunebooks that come with music21, less the Essen collection, which is for use in music21 only."""
    spec = find_spec("music21")
    assert spec and spec.origin
    return [Path(spec.origin).parent / "corpus" / book for book in MUSIC21_BOOKS]


def _stamped(place: str, items: Callable[[Report], Iterator[Item]]) -> Source:
    """Stamped by content, since a file can change and keep its size and its date."""
    digest, report = hashlib.sha256(), Report()
    for name, content, split in items(report):
        if isinstance(content, Path):
            content = file_digest(content) if content.is_file() and os.access(content, os.R_OK) else ""
        digest.update(ascii((name, split, len(content))).encode())
        digest.update(content.encode(errors="replace") if isinstance(content, str) else content)
    return Source(place, [digest.hexdigest(), str(report)], items)


def _folders(place: str, roots: Sequence[Path], extensions: Sequence[str], split_table: str | None) -> Source:
    return _stamped(
        place,
        lambda report: (item for root in roots for item in _files(root, extensions, split_table, report)),
    )


def _files(root: Path, extensions: Sequence[str], split_table: str | None, report: Report) -> list[Item]:
    files = []
    for path in find_files(root, report, (*extensions, *_UNOPENED)):
        if causes := [cause for ending, cause in _UNOPENED.items() if path.name.lower().endswith(ending)]:
            report.problems.append(NotationError(causes[0], source=str(path)))
        else:
            files.append(path)
    splits = split_tables.assign(files, split_tables.find_tables(root, files, split_table), report)
    return [Item(str(path), path, split) for path, split in splits.items()]


def _archive_items(
    archive: Path, extensions: Sequence[str], split_table: str | None, report: Report
) -> Iterator[Item]:
    with tempfile.TemporaryDirectory() as folder:
        unpack(archive, Path(folder), report, split_table, tuple(_UNOPENED))
        files = _files(Path(folder), extensions, split_table, report)
        for problem in report.problems:
            problem.source = problem.source.replace(folder, str(archive), 1)
        for name, _, split in files:
            yield Item(name.replace(folder, str(archive), 1), Path(name).read_bytes(), split)
