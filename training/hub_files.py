"""A dataset on the Hub that holds music files, as `ritornello publish --dataset` makes one."""

import re
from contextlib import suppress
from pathlib import Path

import httpx2
from huggingface_hub import list_repo_files, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError

from ritornello.notation import Report
from ritornello.notation.corpus import find_files
from ritornello.notation.loading import EXTENSIONS

_ROW_EXTENSIONS = (".parquet", ".jsonl", ".arrow")
"""Files that are surely a dataset's rows. A CSV or JSON file may be notes beside the music."""


def hub_folder(name: str, split_table: str | None) -> Path | None:
    """A copy of the repository's music and split tables. None if it holds rows, or cannot be reached."""
    with suppress(OSError, httpx2.HTTPError):  # offline, a copy that is here already will do
        files = [file.lower() for file in list_repo_files(name, repo_type="dataset")]
        if any(file.endswith(_ROW_EXTENSIONS) for file in files):
            return None
        if not any(file.endswith(EXTENSIONS) for file in files):
            return None
    endings = (*EXTENSIONS, split_table or ".csv")
    patterns = ["*" + re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", one) for one in endings]
    try:
        folder = Path(snapshot_download(name, repo_type="dataset", allow_patterns=patterns))
    except (LocalEntryNotFoundError, RepositoryNotFoundError):
        return None
    return folder if find_files(folder, Report()) else None
