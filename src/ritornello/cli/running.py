"""What every command has in common: its help, its errors and exit codes, and quiet libraries."""

import atexit
import gc
import inspect
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from ritornello.cli.console import one_line, say

INTERRUPTED = 130


def run(app: typer.Typer) -> NoReturn:
    """Exit with 0 for success, 1 for a failure, 2 for a mistake in the command line, or 130 after Ctrl-C."""
    command = typer.main.get_command(app)
    _lay_out_help(command)
    if os.environ.get("RITORNELLO_DEBUG"):
        sys.exit(command(prog_name="ritornello"))
    try:
        with _quiet_libraries(), _rare_collections():
            code = command(prog_name="ritornello", standalone_mode=False)
            sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail again
        code = 1
    except typer.TyperException as error:
        code = _report_usage(error)
    except Exception as error:
        sys.exit(one_line(f"error: {_describe(error)}"))
    if code == INTERRUPTED:
        say("interrupted")
    sys.exit(code or 0)


def _report_usage(error: typer.TyperException) -> int:
    message, context = error.format_message(), getattr(error, "ctx", None)
    if context and message == context.get_help():  # a command was given nothing at all
        typer.echo(message)
    else:
        say(f"error: {message}" + (f" (see {context.command_path} --help)" if context else ""))
    return error.exit_code


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (RITORNELLO_DEBUG=1 shows where)"


def _lay_out_help(command: Any) -> None:
    """In a command's docstring, a paragraph that starts with our name is an example, and is never wrapped."""
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    first_sentence = " ".join(paragraphs[0].split()).partition(". ")[0]
    command.short_help = first_sentence.rstrip(".") + "."  # never cut short
    examples = [text for text in paragraphs if text.startswith("ritornello ")]
    if examples:
        block = "\n  ".join(("\b\nExamples:", *"\n".join(examples).splitlines()))
        command.help = "\n\n".join((*(text for text in paragraphs if text not in examples), block))
    for subcommand in getattr(command, "commands", {}).values():
        _lay_out_help(subcommand)


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Our own warnings are for the user. A library's logs stay, as they tell of a damaged model."""

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        # The file that a warning names is as far up the stack as its author chose, so find who raised it.
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in ("warnings", "_py_warnings"):
            frame = frame.f_back
        if frame.f_globals.get("__name__", "").startswith("ritornello.") and issubclass(
            category, UserWarning
        ):
            say(f"warning: {message}")

    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # transformers' bar of weights obeys it too
    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


@contextmanager
def _rare_collections() -> Iterator[None]:
    """torch and transformers make half a million lasting objects, which Python would search again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
