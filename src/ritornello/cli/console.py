"""What a command says besides its result. It all goes to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

Progress = Annotated[bool | None, Option(help="Show progress; by default, on a terminal.")]


def one_line(message: object) -> str:
    from ritornello.notation.printable import printable

    return printable(str(message))


def say(message: object) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


@contextmanager
def working(task: str, progress: bool | None = None) -> Iterator[None]:
    """A spinner with the time so far, for work whose length is not known."""
    if progress is False or not sys.stderr.isatty():
        if progress:
            say(task)
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as spinner:
        spinner.add_task(one_line(task), total=None)
        yield
