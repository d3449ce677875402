"""The `ritornello` command. Each subcommand imports what it needs when it runs, so that help is quick."""

from typing import Annotated

import typer

from ritornello import __version__
from ritornello.cli.app import app as web_app
from ritornello.cli.console import working
from ritornello.cli.convert import convert
from ritornello.cli.evaluate import evaluate
from ritornello.cli.experiment import experiment
from ritornello.cli.generate import generate
from ritornello.cli.inspect import inspect
from ritornello.cli.publish import publish
from ritornello.cli.running import run
from ritornello.cli.study import study

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
for command in (generate, inspect, evaluate, working("Converting")(convert), working("Publishing")(publish)):
    app.command()(command)
app.command("app")(web_app)
app.add_typer(study, name="study")
app.add_typer(experiment, name="experiment")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ritornello {__version__}")
        raise typer.Exit


@app.callback()
def _ritornello(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Music with a form: write it, look into it, measure it, and have people rate it.

    ritornello generate --form AABA --key D --meter 6/8 -o tune.mid

    ritornello inspect tune.mid

    ritornello generate --help
    """


def main() -> None:
    run(app)
