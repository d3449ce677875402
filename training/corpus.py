"""A folder of music to a dataset of token sequences, split for training."""

import csv
import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from datasets import Dataset
from tqdm.auto import tqdm

from ritornello.notation import NotationError, Performance, Report, Tune
from ritornello.notation.corpus import find_files, read_file
from ritornello.notation.loading import ABC_EXTENSIONS, EXTENSIONS, SCORE_EXTENSIONS, Music
from ritornello.tokenization import AbcTokenizer
from ritornello.tokenization.base import MusicTokenizer

SPLITS = ("train", "validation", "test")
MUSIC21_BOOKS = ("oneills1850", "ryansMammoth", "airdsAirs", "miscFolk")
MUSIC21_CREDIT = (
    "O'Neill's Music of Ireland (The O'Neill's Project; GPL 2 or later), Ryan's Mammoth Collection, Aird's Airs "
    "and other public-domain books, transcribed by Ray Davies, John Chambers, Jack Campin and others, "
    "as music21 installs them."
)
_PARALLEL_BYTES = 500_000

Row = tuple[np.ndarray, int, bytes, bool]
"""The ids of a version of a piece, its notes, its family, and whether it was transposed."""


def music21_folders() -> list[Path]:
    """The tunebooks that come with music21, less the Essen collection, which is for use in music21 only."""
    spec = find_spec("music21")
    assert spec and spec.origin
    return [Path(spec.origin).parent / "corpus" / book for book in MUSIC21_BOOKS]


def load_corpus(
    folders: list[Path], tokenizer: MusicTokenizer, validation_share: float, seed: int
) -> tuple[dict[str, Dataset], Report]:
    """A dataset with `ids`, `length` and `notes` for each split, and the report of what was left out."""
    report = Report()
    extensions = ABC_EXTENSIONS + SCORE_EXTENSIONS if isinstance(tokenizer, AbcTokenizer) else EXTENSIONS
    named: dict[Path, str | None] = {}
    for folder in folders:
        named |= _named_splits(folder, find_files(folder, report, extensions), report)
    rows = [(row, named[path]) for path, found in _tokenize(list(named), tokenizer, report) for row in found]

    has_validation = any(split == "validation" for _, split in rows)
    families = {row[2] for row, split in rows if split in (None, "train")}
    shuffled = sorted(families, key=lambda family: hashlib.sha256(b"%d " % seed + family).digest())
    held_out = (
        set()
        if has_validation
        else set(shuffled[: min(len(shuffled) - 1, max(1, round(validation_share * len(shuffled))))])
    )
    splits: dict[str, list[Row]] = {split: [] for split in SPLITS}
    for row, split in rows:
        if split in (None, "train"):
            split = "validation" if row[2] in held_out else "train"
        if split == "train" or not row[3]:
            splits[str(split)].append(row)
    return {split: _dataset(found) for split, found in splits.items()}, report


def _named_splits(folder: Path, files: list[Path], report: Report) -> dict[Path, str | None]:
    """Each file's split by the folder's `splits.csv`, or None where there is no such table."""
    table = folder / "splits.csv"
    if not table.is_file():
        return dict.fromkeys(files)
    with open(table, encoding="utf-8-sig", newline="") as lines:
        cells = [[cell.strip() for cell in row] for row in csv.reader(lines) if any(row)]
    if not cells or [cell.lower() for cell in cells[0][:2]] != ["file", "split"]:
        raise ValueError(f"{table}: the first line must be `file,split`")
    splits: dict[Path, str | None] = {}
    for row in cells[1:]:
        split = "".join(row[1:2]).lower()
        if split not in SPLITS or splits.setdefault(folder / row[0].replace("\\", "/"), split) != split:
            raise ValueError(f"{table}: {row[0]} needs one split of {', '.join(SPLITS)}, not {split!r}")
    report.problems += [
        NotationError("not named in splits.csv", source=str(path)) for path in files if path not in splits
    ]
    report.problems += [
        NotationError("in splits.csv but not found", source=str(path))
        for path in sorted(splits.keys() - set(files))
    ]
    return {path: splits[path] for path in files if path in splits}


def _tokenize(
    files: list[Path], tokenizer: MusicTokenizer, report: Report
) -> Iterator[tuple[Path, list[Row]]]:
    work = partial(_file_rows, tokenizer=tokenizer)
    with ExitStack() as stack:
        results: Iterator[tuple[list[Row], Report]] = map(work, files)
        if sum(path.stat().st_size for path in files if path.exists()) > _PARALLEL_BYTES:
            pool = stack.enter_context(ProcessPoolExecutor(min(os.cpu_count() or 1, 16)))
            results = pool.map(work, files, chunksize=1 + len(files) // 256)
        for path, (rows, problems) in zip(tqdm(files, "Reading", unit=" files"), results, strict=True):
            report.add(problems)
            yield path, rows


def _file_rows(path: Path, tokenizer: MusicTokenizer) -> tuple[list[Row], Report]:
    report = Report()
    rows = []
    for piece in read_file(path, report, tunes=isinstance(tokenizer, AbcTokenizer)):
        try:
            rows += _piece_rows(piece, tokenizer)
        except NotationError as error:
            report.read -= 1
            report.problems.append(error.at(source=str(path)).with_traceback(None))
    return rows, report


def _piece_rows(piece: Music, tokenizer: MusicTokenizer) -> list[Row]:
    def row(music: Music, transposed: bool = False) -> Row:
        ids = np.array(tokenizer.encode(music, verbose=False), np.int16)
        notes = (
            len(music)
            if isinstance(music, Performance)
            else sum(len(e.pitches) for b in music.bars for e in b.events)
        )
        return ids, notes, family, transposed

    performance = piece if isinstance(piece, Performance) else piece.to_performance()
    if not len(performance):
        raise NotationError("no notes")
    # Copies of a piece, in any key, open with the same intervals, and so stay on one side of the split.
    pitches = performance.notes["pitch"][: 13 if isinstance(piece, Tune) else 200].tolist()
    family = str([after - before for before, after in pairwise(pitches)]).encode()
    if not (isinstance(piece, Tune) and isinstance(tokenizer, AbcTokenizer)):
        return [row(performance)]

    # `form=` asks for sections that are written out, in any key, while most sources have repeat signs.
    rows = [row(piece)]
    with suppress(NotationError):  # a version that the codes cannot describe; the tune itself is kept
        written_out = piece.written_out()
        if written_out != piece:
            rows.append(row(written_out))
            piece = written_out
    choice = int.from_bytes(hashlib.sha256(piece.abc.encode("utf-8", "replace")).digest()[:4])
    with suppress(NotationError):
        rows.append(row(piece.transposed((-5, -4, -3, -2, -1, 1, 2, 3, 4)[choice % 9]), transposed=True))
    return rows


def _dataset(rows: list[Row]) -> Dataset:
    ids = pa.array([row[0] for row in rows], pa.large_list(pa.int16()))
    table = pa.table({"ids": ids, "length": [len(row[0]) for row in rows], "notes": [row[1] for row in rows]})
    return Dataset(table)
