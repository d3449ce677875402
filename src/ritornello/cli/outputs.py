"""Where a command's result goes, and in which format."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


_BY_EXTENSION = {".json": Format.json, ".csv": Format.csv, ".md": Format.markdown, ".tex": Format.latex}

Force = Annotated[bool, Option("--force", help="Replace files that exist.")]
Output = Annotated[Path | None, Option("--output", "-o", help="Write to this file instead of printing.")]
Style = Annotated[Format | None, Option("--format", help="By default text, or as --output's extension says.")]


def style_of(style: Format | None, output: Path | None) -> Format:
    return style or _BY_EXTENSION.get(output.suffix.lower() if output else "", Format.text)


def refuse_existing(paths: Iterable[Path | None], force: bool, *, keep: Iterable[Path] = ()) -> None:
    """Stop before any work is done if a file is in the way, or cannot be written.

    Args:
        keep: Inputs that not even `force` may replace.
    """
    kept, seen = [path for path in keep if path.exists()], set()
    for path in filter(None, paths):
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder")
        if path.exists() and any(map(path.samefile, kept)):
            raise ValueError(f"{path} is an input, and cannot be the output too")
        if os.path.lexists(path) and not force:
            raise FileExistsError(f"{path} exists; pass --force to replace it")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise PermissionError(f"{path} may not be written")
        if (real := os.path.realpath(path)) in seen:
            raise ValueError(f"two outputs are the same file, {path}")
        seen.add(real)


def write_text(text: str, path: Path | None, force: bool) -> None:
    """Print, or else write a file. One that has appeared while the command worked is not replaced unasked."""
    if path is None:
        typer.echo(text, nl=False)
    else:
        refuse_existing([path], force)
        # Without the mark, Excel reads a CSV file in the machine's own code page.
        path.write_text(
            text, encoding="utf-8-sig" if path.suffix.lower() == ".csv" and not text.isascii() else "utf-8"
        )
