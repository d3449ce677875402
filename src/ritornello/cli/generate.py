"""`ritornello generate`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ritornello.checkpoints import NAMES, checkpoint_path
from ritornello.cli.outputs import refuse_existing

_ENDINGS = {"stop": "", "length": " (cut at the length limit)"}


def generate(
    prompt: Annotated[
        str | None, Argument(help="A MIDI or ABC file to continue, ABC text, or control codes.")
    ] = None,
    output: Annotated[
        list[Path] | None, Option("--output", "-o", help="A .mid, .abc or .musicxml file; may be repeated.")
    ] = None,
    form: Annotated[str | None, Option(help="Such as AABA or A9A'9B12.")] = None,
    key: Annotated[str | None, Option(help="Such as D, F#m or Ador.")] = None,
    meter: Annotated[str | None, Option(help="Such as 6/8.")] = None,
    chords: Annotated[bool | None, Option(help="Ask for chord symbols, or for none.")] = None,
    seconds: Annotated[float | None, Option(help="The length of a MIDI piece.")] = None,
    primer_tokens: Annotated[int | None, Option(help="Use only this much of a MIDI primer.")] = None,
    model: Annotated[str | None, Option(help="A bundled model's name, a folder or a Hub id.")] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="Several pieces go to numbered files.")] = 1,
    seed: Annotated[int | None, Option(help="The same seed gives the same music.")] = None,
    temperature: float | None = None,
    top_p: float | None = None,
    max_new_tokens: int | None = None,
    constrained: Annotated[bool, Option(help="Without the constraints, the model is unaided.")] = True,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a tune, or continue a MIDI file. With no --output, a tune is printed as ABC.

    ritornello generate --form AABA --key D --meter 6/8 -o tune.mid

    ritornello generate song.mid --primer-tokens 256 --seconds 60 -o more.mid
    """
    from ritornello.notation import Performance, Tune
    from ritornello.notation.loading import MIDI_EXTENSIONS
    from ritornello.notation.saving import check_format

    targets = [
        [path.with_stem(f"{path.stem}-{number}") if count > 1 else path for path in output or ()]
        for number in range(1, count + 1)
    ]
    refuse_existing((path for paths in targets for path in paths), force)
    for path in targets[0]:
        check_format(Tune, path)
    is_midi = (
        (prompt or "").lower().endswith(MIDI_EXTENSIONS) or seconds is not None or primer_tokens is not None
    )
    compose = _load(model or ("music-transformer-pop" if is_midi else "tunesformer-folk"))
    if compose.model.config.model_type == "music-transformer":
        if not output:
            raise ValueError("a MIDI piece cannot be printed; name a file with --output")
        for path in targets[0]:
            check_format(Performance, path)

    with warnings.catch_warnings(record=True) as notes:
        results = compose(
            prompt,
            form=form,
            key=key,
            meter=meter,
            chords=chords,
            seconds=seconds,
            primer_tokens=primer_tokens,
            num_return_sequences=count,
            seed=seed,
            temperature=temperature,
            top_p=top_p,
            max_new_tokens=max_new_tokens,
            constrained=constrained,
        )
    for note in notes:
        typer.echo(f"warning: {note.message}", err=True)
    for result, paths in zip(results, targets, strict=True):
        if result["music"] is None:
            continue
        if not paths:
            typer.echo(result["music"].abc)
        for path in paths:
            result["music"].save(path)
        if paths or _ENDINGS[result["finish_reason"]]:
            typer.echo(
                f"Wrote {', '.join(map(str, paths)) or 'a tune'}{_ENDINGS[result['finish_reason']]}", err=True
            )
    if failed := sum(result["music"] is None for result in results):
        raise ValueError(f"{failed} of {count} texts that the unaided model wrote were no tune")


def _load(name: str) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers.pipeline("music-generation", model=checkpoint_path(name) if name in NAMES else name)
