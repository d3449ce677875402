"""`ritornello app`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from ritornello.cli.console import say, working
from ritornello.model_names import MODEL_HELP, PIANO_MODEL, TUNE_MODEL


def app(
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in, with no password.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default the first that is free from 7860.")
    ] = None,
    open_browser: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    tune_model: Annotated[str, Option(help=MODEL_HELP)] = TUNE_MODEL,
    piano_model: Annotated[str, Option(help=MODEL_HELP)] = PIANO_MODEL,
    space: Annotated[
        Path | None, Option(help="Serve nothing, and write a folder to publish as a Space.")
    ] = None,
) -> None:
    """Write, see and hear music in a web page.

    ritornello app --open

    ritornello app --tune-model my-model --space my-space
    """
    if not find_spec("gradio"):
        raise ImportError('the app needs the extra "app": in the project\'s folder, run pip install ".[app]"')
    with working("Loading the models"):
        from ritornello.app import launch, write_space

        if space:
            write_space(space, tune_model, piano_model)
        else:
            served = launch(tune_model, piano_model, host=host, port=port, open_browser=open_browser)
    if space:
        say(f"Wrote {space}. To publish it, run there: hf upload YOUR_NAME/ritornello . --repo-type space")
    else:
        say(f"Ritornello is at {served.local_url} until you press Ctrl-C.")
        served.block_thread()
