"""Checks on the files that a command is about to write."""

from collections.abc import Iterable
from pathlib import Path


def refuse_existing(paths: Iterable[Path], force: bool) -> None:
    """Stop before any work is done if a file is in the way, or its folder is missing."""
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder")
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists; pass --force to replace it")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent}")
