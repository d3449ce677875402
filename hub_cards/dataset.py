"""The card of a user's corpus, and its publishing."""

import re
from pathlib import Path

import numpy as np
from huggingface_hub import CommitInfo, DatasetCardData

from ritornello.evaluation.corpus_statistics import CorpusStatistics, corpus_statistics, is_music_file
from ritornello.hub_cards.markdown import left_out_table, one_line, page, plain, python, table
from ritornello.hub_cards.repository import Repository, Token

MOST_FILES = 10_000
SPLIT_TABLE = re.compile(r"(splits|maestro-v[\d.]+)\.csv", re.IGNORECASE)
_BESIDE = re.compile(
    rf"{SPLIT_TABLE.pattern}|(licen[sc]e|copying|citation)(\.(md|txt|cff))?", re.IGNORECASE
).fullmatch
_MOST_ROWS = 12
_USAGE = """\
{fetch}from ritornello.notation import read_corpus

pieces, report = read_corpus({folder})
print(report.summary())"""
_LIMITS = (
    "The credits and terms are as the publisher stated them. The figures count every copy of a piece, "
    "and leave out percussion and all but the first voice of a tune."
)


def write_dataset_card(
    folder: str | Path, credit: str, license: str | None = None, *, force: bool = False
) -> Path:
    """Measure a folder of music and write its `README.md`.

    Args:
        credit: Who made the music and the files, and on what terms they may be used.
        license: One of the Hub's licence ids, such as `cc-by-4.0`.
        force: Replace a `README.md` that is there.
    """
    card = Path(folder, "README.md")
    if card.exists() and not force:
        raise FileExistsError(f"{card} exists; pass --force to replace it")
    _check_credit(credit)
    card.write_text(_card(card.parent, corpus_statistics(folder), credit, license), encoding="utf-8")
    return card


def publish_dataset(
    folder: str | Path,
    repo_id: str,
    credit: str,
    license: str | None = None,
    private: bool | None = True,
    token: Token = None,
    *,
    replace: bool = True,
) -> CommitInfo:
    """Upload a corpus with a new card, in one commit. The folder is only read.

    The music files that can be read go as they are, with their split tables and licence files. The
    arguments are those of `write_dataset_card` and `publish`.
    """
    folder = Path(folder)
    _check_credit(credit)
    found = corpus_statistics(folder)
    if len(found.files) > MOST_FILES:
        raise ValueError(
            f"{folder} has {len(found.files):,} music files, and one commit takes {MOST_FILES:,}"
        )
    folders = {parent for path in found.files for parent in path.parents if parent.is_relative_to(folder)}
    beside = [path for one in folders for path in one.iterdir() if _BESIDE(path.name) and path.is_file()]
    files: dict[str, Path | bytes] = {
        path.relative_to(folder).as_posix(): path for path in (*found.files, *beside)
    }
    repository = Repository(repo_id, "dataset", private, token)
    files["README.md"] = _card(folder, found, credit, license, repository.id).encode()
    return repository.commit(files, "Upload the corpus", supersedes=_is_corpus_file, replace=replace)


def _is_corpus_file(name: str) -> bool:
    """What has left the corpus leaves the repository too, or the card would miscount it."""
    return is_music_file(name) or bool(_BESIDE(name.rpartition("/")[2]))


def _check_credit(credit: str) -> None:
    if not credit.strip():
        raise ValueError("a corpus needs its credit: who made it, and on what terms it may be used")


def _card(folder: Path, found: CorpusStatistics, credit: str, license: str | None, repo_id: str = "") -> str:
    name = one_line(repo_id.rpartition("/")[2] or folder.resolve().name)
    notes, seconds = found.values["Notes"], found.values["Seconds"]
    opening = (
        f"Symbolic music: {len(notes):,} pieces in {len(found.files):,} files, with {sum(notes):,} notes "
        f"that last {sum(seconds) / 3600:,.2f} hours with repeats played."
    )
    spread = [
        (measure, *(f"{value:,.1f}".removesuffix(".0") for value in np.percentile(values, (0, 50, 100))))
        for measure, values in found.values.items()
    ]
    shares = []
    for head, counts in found.shares.items():
        rows = counts.most_common(_MOST_ROWS)
        rows.append(("others", counts.total() - sum(count for _, count in rows)))
        shares.append(table((head, "Tunes"), ((value, f"{count:,}") for value, count in rows if count)))
    usage = _USAGE.format(
        fetch="from huggingface_hub import snapshot_download\n" if repo_id else "",
        folder=f'snapshot_download("{repo_id}", repo_type="dataset")' if repo_id else '"."',
    )
    training = f"To train on it, pass `--data {repo_id}` to Ritornello's `train.py`." if repo_id else ""
    metadata = DatasetCardData(
        pretty_name=name,
        license=one_line(license or "") or "unknown",
        tags=["music", "symbolic-music", "ritornello"],
        viewer=False,  # it cannot show these formats
    )
    sections = {
        "Credits and terms": [plain(credit), f"Licence: {plain(license)}." if license else ""],
        "Use": [
            f"{'With' if repo_id else 'In this folder, with'} Ritornello installed:",
            python(usage),
            training,
        ],
        "Contents": [
            table(("Of a piece", "Least", "Median", "Most"), spread),
            *shares,
            left_out_table(found.left_out),
        ],
        "Limits": [_LIMITS],
    }
    return page(metadata, name, opening, sections)
