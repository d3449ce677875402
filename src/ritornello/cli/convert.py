"""`ritornello convert`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ritornello.checkpoints import NAMES, checkpoint_path


def convert(
    source: Annotated[
        str, Argument(help="A checkpoint file; or a TunesFormer's folder, Hub id or bundled name.")
    ],
    folder: Annotated[Path | None, Argument(help="The model folder to write.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The same as FOLDER.")] = None,
    heads: Annotated[
        int | None, Option(min=1, help="For a checkpoint without relative attention, which does not tell.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace the model in a folder that is not empty.")
    ] = False,
) -> None:
    """Import a gwinndr/MusicTransformer-Pytorch checkpoint, or export a TunesFormer as a stock GPT-2.

    ritornello convert best_loss_weights.pickle my-piano

    ritornello convert tunesformer-folk folk-gpt2
    """
    target = folder or output
    if target is None or (folder and output):
        raise ValueError("name one folder to write, as in: ritornello convert SOURCE FOLDER")

    from ritornello import converting

    source = checkpoint_path(source) if source in NAMES else source
    typer.echo(f"Wrote {target}: {converting.convert(source, target, heads=heads, force=force)}", err=True)
