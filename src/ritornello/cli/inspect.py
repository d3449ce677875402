"""`ritornello inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ritornello.cli.console import Progress, working
from ritornello.cli.outputs import Force, Output, Style, refuse_existing, style_of, write_text


def inspect(
    file: Annotated[Path, Argument(help="A MIDI or ABC file, or a score.")],
    tune: Annotated[
        int | None, Option(min=1, help="Only this tune, counting from 1 those that can be read.")
    ] = None,
    tokens: Annotated[bool, Option(help="Show the codes and tokens, which loads transformers.")] = True,
    style: Style = None,
    output: Output = None,
    progress: Progress = None,
    force: Force = False,
) -> None:
    """Show a file's form, codes, tokens and metrics.

    The tables show the first tokens of each piece, and JSON has them all.

    ritornello inspect tune.abc

    ritornello inspect book.abc --tune 12 --no-tokens

    ritornello inspect song.mid --format json
    """
    refuse_existing([output], force, keep=[file])
    with working(f"Reading {file}", progress):
        from ritornello.cli.inspection import describe, format_descriptions, read

        pieces = read(file, tune)
    with working("Measuring", progress):
        descriptions = [describe(name, music, tokens) for name, music in pieces]
    write_text(format_descriptions(descriptions, style_of(style, output)), output, force)
