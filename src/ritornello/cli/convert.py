"""`ritornello convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ritornello.checkpoints import model_source
from ritornello.cli.console import say
from ritornello.cli.outputs import refuse_existing


def convert(
    source: Annotated[
        str, Argument(help="Music; a checkpoint file; or a TunesFormer's folder, Hub id or bundled name.")
    ],
    target: Annotated[
        Path | None, Argument(help="A .mid, .abc, .musicxml, .wav, .svg or .html file, or a model's folder.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The same as TARGET.")] = None,
    tune: Annotated[
        int | None, Option(min=1, help="This tune of a tunebook, counting from 1 those that can be read.")
    ] = None,
    accompaniment: Annotated[
        bool, Option("--accompaniment", help="Play a tune's chord symbols in .mid, .wav and .html.")
    ] = False,
    heads: Annotated[
        int | None, Option(min=1, help="For a checkpoint without relative attention, which does not tell.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace a file, or the model in a folder that is not empty.")
    ] = False,
) -> None:
    """Put music or a model in another format.

    It engraves and plays MIDI, ABC and scores. It imports a gwinndr/MusicTransformer-Pytorch checkpoint, and
    exports a TunesFormer as a stock GPT-2.

    ritornello convert book.abc tune.html --tune 12 --accompaniment

    ritornello convert best_loss_weights.pickle my-piano

    ritornello convert tunesformer-folk folk-gpt2
    """
    from ritornello.notation import Tune
    from ritornello.notation.loading import EXTENSIONS
    from ritornello.notation.saving import FORMATS

    path = target or output
    if path is None or (target and output):
        raise ValueError("name one file or folder to write, as in: ritornello convert SOURCE TARGET")
    if source.lower().endswith(EXTENSIONS) or path.suffix.lower() in FORMATS[Tune]:
        if heads:
            raise ValueError("--heads is for a checkpoint, not for music")
        say(f"Wrote {path} from {_convert_music(Path(source), path, tune, accompaniment, force)}")
        return
    if tune or accompaniment:
        raise ValueError("--tune and --accompaniment are for music, not for a model")
    from ritornello import converting

    say(f"Wrote {path}: {converting.convert(model_source(source), path, heads=heads, force=force)}")


def _convert_music(source: Path, target: Path, number: int | None, accompaniment: bool, force: bool) -> str:
    """Returns what was taken. A score sounds with all its parts, but only a tune can be written or accompanied."""
    from ritornello.cli.inputs import named_pieces
    from ritornello.notation.loading import MIDI_EXTENSIONS, SCORE_EXTENSIONS

    refuse_existing([target], force, keep=[source])
    is_sound = target.suffix.lower() in (".wav", *MIDI_EXTENSIONS)
    top_voice = source.suffix.lower() in SCORE_EXTENSIONS and (accompaniment or not is_sound)
    (name, music), *others = named_pieces(source, number, tunes=top_voice)
    if others:
        raise ValueError(f"{source} holds {1 + len(others)} tunes; choose one with --tune")
    music.save(target, chords=accompaniment)
    return f"the top voice of {name}" if top_voice else name
