"""`ritornello experiment`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

experiment = typer.Typer(
    no_args_is_help=True,
    help="""Rerun a paper's experiment. Repeat a command to go on from where it stopped.

    ritornello experiment notations pop909 maestro.tar.xz -o notations

    ritornello experiment placements my-tunes -o placements
    """,
)

Folder = Annotated[Path, Option("--output", "-o", help="The folder for the models, tables and plots.")]
Steps = Annotated[int, Option(min=1, help="Training steps for each model.")]
Flags = Annotated[str, Option("--train", help="Further flags of train.py, in quotes.")]
Seed = Annotated[int, Option(min=0, help="For the sampling; training has its own.")]


@experiment.command()
def notations(
    corpora: Annotated[list[str], Argument(help="Folders, archives or datasets of MIDI.")],
    output: Folder,
    steps: Steps = 1000,
    flags: Flags = "",
    pieces: Annotated[int, Option(min=1, help="Test pieces to continue.")] = 10,
    continuations: Annotated[int, Option(min=1, help="For each piece.")] = 3,
    primer_tokens: Annotated[int, Option(min=1, help="Of each piece, to go on from.")] = 256,
    tokens: Annotated[int, Option(min=2, help="The length of a continuation, with its primer.")] = 2048,
    seed: Seed = 0,
) -> None:
    """Duration against NoteOff (Gomes, 2023), with equal budgets.

    ritornello experiment notations pop909 -o notations

    ritornello experiment notations pop909 jazz -o large --steps 50000 --train "--size paper"
    """
    from ritornello.training.experiments import compare_notations
    from ritornello.training.experiments.continuations import Protocol

    protocol = Protocol(pieces, continuations, primer_tokens, tokens, seed)
    compare_notations(corpora, output, steps, shlex.split(flags), protocol)
    _show(output)


@experiment.command()
def placements(
    output: Folder,
    data: Annotated[str | None, Argument(help="Tunes; by default, those that music21 installs.")] = None,
    steps: Steps = 1000,
    flags: Flags = "",
    tunes: Annotated[int, Option(min=1, help="For each setting of each measure.")] = 100,
    seed: Seed = 0,
) -> None:
    """The five placements of TunesFormer's codes (Wu and Sun, 2023), with equal budgets.

    ritornello experiment placements my-tunes -o placements

    ritornello experiment placements -o trial --steps 50 --tunes 2 --train "--size tiny"
    """
    from ritornello.training.experiments import compare_placements

    compare_placements(data, output, steps, shlex.split(flags), tunes, seed)
    _show(output)


def _show(output: Path) -> None:
    typer.echo((output.expanduser() / "results.md").read_text(encoding="utf-8"), nl=False)
