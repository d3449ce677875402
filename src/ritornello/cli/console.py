"""What a command says besides its result. It all goes to standard error."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, TypeVar

from typer import Option

T = TypeVar("T")
Progress = Annotated[bool | None, Option(help="Show progress; by default, on a terminal.")]


def one_line(message: object) -> str:
    from ritornello.notation.printable import printable

    return printable(str(message))


def say(message: object) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


@contextmanager
def working(task: str, progress: bool | None = None) -> Iterator[None]:
    """A spinner with the time so far, for work whose length is not known."""
    if not _is_live(progress):
        if progress:
            say(task)
        yield
        return
    with _display(task, None):
        yield


def counted(task: str, items: Iterable[T], total: int, progress: bool | None = None) -> Generator[T]:
    """The items, under a bar with the time that is left. Off a terminal, `progress` gives a line for each tenth."""
    if _is_live(progress):
        with _display(task, total) as advance:
            for item in items:
                yield item
                advance()
        return
    if progress:
        say(task)
    for done, item in enumerate(items, 1):
        yield item
        if progress and 10 * done // total > 10 * (done - 1) // total:
            say(f"{task}: {done:,} of {total:,}")


def _is_live(progress: bool | None) -> bool:
    return progress is not False and sys.stderr.isatty()


@contextmanager
def _display(task: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Whatever is printed on the terminal meanwhile goes above it."""
    from rich import progress as bars
    from rich.console import Console

    columns = [
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.TimeElapsedColumn(),
    ]
    if total and total > 1:
        columns += [bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()]
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as display:
        yield partial(display.advance, display.add_task(one_line(task), total=total))
