"""The `ritornello` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import sys

import typer

from ritornello.cli.evaluate import evaluate
from ritornello.cli.generate import generate

app = typer.Typer(
    help="Music with a form.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command()(generate)
app.command()(evaluate)


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).splitlines()))
