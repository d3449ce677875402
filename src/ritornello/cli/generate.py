"""`ritornello generate`."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ritornello.cli.console import Progress, counted, say, working
from ritornello.cli.outputs import Force, refuse_existing
from ritornello.model_names import MODEL_HELP, PIANO_MODEL, TUNE_MODEL, load_pipeline, plays_piano

_ENDINGS = {"stop": "", "length": " (cut at the length limit)"}
_AT_ONCE = 16  # the pipeline's batch


def generate(
    prompt: Annotated[
        str | None, Argument(help="A MIDI or ABC file to continue, ABC text, or control codes.")
    ] = None,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A .mid, .abc, .musicxml, .wav, .svg or .html (score and player) file; may be repeated.",
        ),
    ] = None,
    form: Annotated[str | None, Option(help="Such as AABA or A9A'9B12.")] = None,
    key: Annotated[str | None, Option(help="Such as D, F#m or Ador.")] = None,
    meter: Annotated[str | None, Option(help="Such as 6/8.")] = None,
    chords: Annotated[bool | None, Option(help="Ask for chord symbols, or for none.")] = None,
    accompaniment: Annotated[
        bool, Option("--accompaniment", help="Ask for chord symbols, and play them in .mid, .wav and .html.")
    ] = False,
    seconds: Annotated[float | None, Option(help="The length of a MIDI piece.")] = None,
    primer_tokens: Annotated[int | None, Option(help="Use only this much of a MIDI primer.")] = None,
    recall: Annotated[
        float | None, Option(help="How strongly a MIDI piece brings passages back; 0 is off.")
    ] = None,
    model: Annotated[str | None, Option(help=MODEL_HELP)] = None,
    count: Annotated[
        int, Option("--count", "-n", min=1, max=100_000, help="Several pieces go to numbered files.")
    ] = 1,
    seed: Annotated[int | None, Option(help="The same seed gives the same music.")] = None,
    temperature: Annotated[float | None, Option(help="Below 1 is tamer, above 1 wilder.")] = None,
    top_p: Annotated[float | None, Option(help="Sample from this share of the probability.")] = None,
    max_new_tokens: Annotated[int | None, Option(help="End within this many tokens.")] = None,
    constrained: Annotated[bool, Option(help="Without the constraints, the model is unaided.")] = True,
    progress: Progress = None,
    force: Force = False,
) -> None:
    """Write a tune, or continue a MIDI file.

    With no --output, a tune is printed as ABC.

    ritornello generate --form AABA --key D --meter 6/8 -o tune.mid

    ritornello generate --form "AA'BA" --accompaniment -o tune.html -o tune.wav

    ritornello generate song.mid --primer-tokens 256 --seconds 60 -o more.mid
    """
    from ritornello.notation.form_request import read_form
    from ritornello.notation.loading import EXTENSIONS, MIDI_EXTENSIONS

    # The libraries take seconds to load, so the mistakes that can be found without them are found first.
    outputs, name = output or [], (prompt or "").lower()
    is_midi = name.endswith(MIDI_EXTENSIONS) or (seconds, primer_tokens, recall) != (None, None, None)
    model = model or (PIANO_MODEL if is_midi else TUNE_MODEL)
    _check_outputs(outputs, accompaniment, as_midi=model == PIANO_MODEL)
    targets = [
        [path.with_stem(f"{path.stem}-{number}") if count > 1 else path for path in outputs]
        for number in range(1, count + 1)
    ]
    refuse_existing((path for paths in targets for path in paths), force)
    if accompaniment and chords is False:
        raise ValueError("--accompaniment plays chord symbols, and --no-chords allows none")
    if temperature is not None and not temperature > 0:
        raise ValueError(f"--temperature must be above 0, not {temperature:g}; 0.1 is very tame")
    if top_p is not None and not 0 <= top_p <= 1:
        raise ValueError(f"--top-p must be from 0 to 1, not {top_p:g}")
    if form is not None:
        read_form(form)
    if prompt and name.endswith(EXTENSIONS) and "\n" not in prompt:
        Path(prompt).stat()

    with working(f"Loading {model}", progress):
        compose = load_pipeline(model)
    _check_outputs(outputs, accompaniment, as_midi=plays_piano(compose))
    if prompt and not plays_piano(compose) and os.path.isfile(prompt) and not name.endswith(EXTENSIONS):
        raise ValueError(
            f"{prompt} would be taken for ABC text; if the file holds a tune, end its name in .abc"
        )
    results = _results(
        compose,
        prompt,
        count,
        form=form,
        key=key,
        meter=meter,
        chords=accompaniment or chords,
        seconds=seconds,
        primer_tokens=primer_tokens,
        recall=recall,
        seed=seed,
        temperature=temperature,
        top_p=top_p,
        max_new_tokens=max_new_tokens,
        constrained=constrained,
    )
    failed = 0
    with closing(counted("Composing", results, count, progress)) as coming:
        for number, (result, paths) in enumerate(zip(coming, targets, strict=True), 1):
            if (music := result["music"]) is None:
                failed += 1
                continue
            if not paths:  # numbered, so that together they are a tunebook
                print(music.abc.replace("X:1", f"X:{number}", 1), flush=True)
            refuse_existing(paths, force)  # again, for any that have appeared meanwhile
            for path in paths:
                music.save(path, chords=accompaniment)
            if (ending := _ENDINGS[result["finish_reason"]]) or paths:
                say(f"Wrote {', '.join(map(str, paths)) or 'a tune'}{ending}")
    if failed:
        raise ValueError(f"{failed} of {count} texts that the unaided model wrote were no tune")


def _results(compose: Any, prompt: str | None, count: int, **options: Any) -> Iterator[dict[str, Any]]:
    """Each as soon as its batch is done. The first batch is what one call of the pipeline gives."""
    prompts = repeat(prompt, -(-count // _AT_ONCE))
    batches = compose(prompts, num_return_sequences=min(count, _AT_ONCE), **options)
    return islice(chain.from_iterable(batches), count)


def _check_outputs(outputs: list[Path], accompaniment: bool, *, as_midi: bool) -> None:
    from ritornello.notation import Performance, Tune
    from ritornello.notation.saving import check_format

    if as_midi and not outputs:
        raise ValueError("a MIDI piece cannot be printed; name a file with --output")
    if as_midi and accompaniment:
        raise ValueError("--accompaniment is for tunes; a MIDI piece has no chord symbols")
    for path in outputs:
        check_format(Performance if as_midi else Tune, path)
