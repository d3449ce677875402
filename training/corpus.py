"""A corpus, tokenized and split for training."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from datasets import Dataset

from ritornello import notation, tokenization
from ritornello.notation import NotationError, Report
from ritornello.notation.loading import ABC_EXTENSIONS, EXTENSIONS, SCORE_EXTENSIONS, Music
from ritornello.tokenization import AbcTokenizer
from ritornello.tokenization.base import MusicTokenizer
from ritornello.training import cache, pieces
from ritornello.training.families import families
from ritornello.training.sources import open_source
from ritornello.training.split_tables import SPLITS

_READING_CODE = ("archives", "dataset_rows", "families", "pieces", "sources", "split_tables")
_WRITING_CODE = (
    "rendering/*",
    "saving.py",
    "staff.py",
    "elements.py",
    "scores/writer.py",
    "scores/slices.py",
)


@dataclass
class Corpus:
    """Pieces in `train`, `validation` and `test`.

    Attributes:
        splits: For each, a dataset with a row a piece: its `ids`, their `length`, its `notes` and its `source`.
        report: How many pieces were read, and everything that was left out.
        method: A sentence that says how the split was made.
        tunes: Whether the pieces are tunes, not performances.
    """

    splits: dict[str, Dataset]
    report: Report
    method: str
    tunes: bool

    def music(self, split: str) -> Iterator[Music]:
        """The pieces of a split, as they were read."""
        return (pieces.music_of(stored, self.tunes) for stored in self.splits[split]["music"])

    def tokens(self, split: str) -> int:
        return sum(self.splits[split]["length"][:])

    def digest(self) -> str:
        """Changes with the pieces, their order or their split, and not with where they are kept."""
        listed = [self.splits[split]["digest"][:] for split in SPLITS]
        return hashlib.sha256(str(listed).encode()).hexdigest()[:16]


def load_corpus(
    data: str | os.PathLike[str] | None,
    tokenizer: MusicTokenizer,
    validation_share: float = 0.03,
    seed: int = 42,
    *,
    test_share: float = 0.0,
    column: str | None = None,
    streaming: bool = False,
    split_table: str | None = None,
) -> Corpus:
    """Read, tokenize and split. The arguments are the flags of `train.py`, and so are their defaults.

    The split is the same for every notation and placement.
    """
    tunes = isinstance(tokenizer, AbcTokenizer)
    extensions = ABC_EXTENSIONS + SCORE_EXTENSIONS if tunes else EXTENSIONS
    source = open_source(data, extensions, column, streaming, split_table)
    table = cache.cached(
        [source.place, column, split_table, tokenizer.placement if tunes else tokenizer.notation],
        [source.stamp, version("music21"), *map(cache.file_digest, _reading_code())],
        pieces.SCHEMA,
        lambda: pieces.tokenize(source, tokenizer),
    )

    problems = table["problem"][:]
    kept = np.flatnonzero([problem is None for problem in problems])
    named = zip(problems, table["source"][:], strict=True)
    report = Report(
        len(kept), [NotationError(*problem).at(source=name) for problem, name in named if problem]
    )
    sides, method = _split(table, kept, {"validation": validation_share, "test": test_share}, seed)
    table = table.remove_columns(["problem", "sketch", "split"])
    splits = {split: table.select(kept[sides == split], keep_in_memory=True) for split in SPLITS}
    trained = set(splits["train"]["digest"][:])
    if copies := sum(one in trained for split in SPLITS[1:] for one in splits[split]["digest"][:]):
        method += f" Of the held-out pieces, {copies:,} are also in training, which flatters the scores."
    return Corpus(splits, report, method, tunes)


def _reading_code() -> list[Path]:
    """The files whose change makes the cache stale: all but those that only draw, play or save music."""
    packages = (Path(package.__file__ or "").parent for package in (notation, tokenization))
    files = [path for package in packages for path in sorted(package.rglob("*.py"))]
    files += [Path(__file__).with_stem(name) for name in _READING_CODE]
    return [path for path in files if not any(map(path.match, _WRITING_CODE))]


def _split(table: Dataset, kept: np.ndarray, shares: dict[str, float], seed: int) -> tuple[np.ndarray, str]:
    """The split of each kept row. Those that the data does not make are drawn from the rest, by families."""
    given = np.array(table["split"][:], object)[kept]
    drawn = {split: share for split, share in shares.items() if share and split not in given}
    if all(given) and not (drawn and len(given)):
        return given, "The data's own split was used."

    sketches = table.data["sketch"]
    family = families([sketches[row].values.to_numpy() for row in kept.tolist()])
    sizes, side = np.bincount(family), np.full(family.max() + 1, "train", object)
    for split in SPLITS[1:]:
        side[family[given == split]] = split
    digests = np.array(table["digest"][:], object)[kept]
    lots = [hashlib.sha256(f"{seed} {digest}".encode()).digest() for digest in digests]
    first = {
        one: lot for one, _, lot in sorted(zip(family.tolist(), digests, lots, strict=True), reverse=True)
    }
    order = sorted(first, key=first.__getitem__)
    for split, share in drawn.items():
        free = [one for one in order if side[one] == "train"]
        side[_hold_out(free, sizes, max(1, round(share * len(kept))))] = split

    amounts = " and ".join(f"{100 * share:g}% for {split}" for split, share in drawn.items())
    method = "The data's own split was used where it has one. " * any(given)
    method += f"Seed {seed} held out {amounts}. " * bool(drawn)
    method += "Copies and variants of a piece, in any key, were kept on one side."
    as_given = (given != "") & ((given != "train") | ~np.isin(side[family], list(drawn)))
    return np.where(as_given, given, side[family]), method


def _hold_out(free: list[int], sizes: np.ndarray, wanted: int) -> list[int]:
    """The first families that fit, or else the smallest. One is always left to train on."""
    held = []
    for family in free:
        if sizes[family] <= wanted:
            held.append(family)
            wanted -= sizes[family]
    return (held or sorted(free, key=sizes.__getitem__)[:1])[: len(free) - 1]
