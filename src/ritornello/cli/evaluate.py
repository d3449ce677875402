"""`ritornello evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ritornello.cli.console import Progress
from ritornello.cli.outputs import Force, Output, Style, refuse_existing, style_of, write_text


def evaluate(
    folders: Annotated[list[Path], Argument(help="Folders or files of MIDI, ABC, scores or audio.")],
    metric: Annotated[
        list[str] | None,
        Option(
            "--metric",
            "-m",
            help="pitch_class_entropy, pitch_class_consistency, structureness (these three by default), "
            "form_accuracy or novelty; may be repeated.",
        ),
    ] = None,
    form: Annotated[
        str | None, Option(help="Add form_accuracy: the form asked of every tune, such as AABA.")
    ] = None,
    corpus: Annotated[
        list[Path] | None, Option(help="Add novelty, against this folder; may be repeated.")
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Measure structureness on at most this many pieces of each folder.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the sample and the bootstrap.")] = 0,
    style: Style = None,
    output: Output = None,
    report: Annotated[Path | None, Option(help="Also write an HTML page, with pictures.")] = None,
    examples: Annotated[int, Option(min=0, help="Pieces of each folder to draw in the report.")] = 3,
    workers: Annotated[int | None, Option(min=1, help="Cores to use; by default all.")] = None,
    progress: Progress = None,
    force: Force = False,
) -> None:
    """Measure folders of music and compare them.

    It gives means with 95% intervals, and Mann-Whitney tests.

    ritornello evaluate generated real --report report.html

    ritornello evaluate tunes --form AABA --corpus training_tunes --format markdown
    """
    refuse_existing((output, report), force, keep=(*folders, *(corpus or ())))
    from ritornello.evaluation import compare, format_comparison, html_report

    comparison = compare(
        folders,
        metric or (),
        form=form,
        corpus=corpus or None,
        sample=sample,
        seed=seed,
        workers=workers,
        progress=progress,
    )
    write_text(format_comparison(comparison, style_of(style, output)), output, force)
    if report:
        write_text(html_report(comparison, examples=examples, progress=progress), report, force)
    for group in comparison.groups:
        if not any(group.results[name][f"{key}_count"] for name, key, _ in comparison.measures):
            raise ValueError(f"nothing in {group.name} could be measured")
