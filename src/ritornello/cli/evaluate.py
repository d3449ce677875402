"""`ritornello evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ritornello.cli.outputs import refuse_existing


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    latex = "latex"


_BY_EXTENSION = {".json": Format.json, ".md": Format.markdown, ".tex": Format.latex}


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
    style: Annotated[
        Format | None, Option("--format", help="By default text, or as --output's extension says.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the tables to this file.")] = None,
    report: Annotated[Path | None, Option(help="Also write an HTML page, with pictures.")] = None,
    examples: Annotated[int, Option(min=0, help="Pieces of each folder to draw in the report.")] = 3,
    workers: Annotated[int | None, Option(min=1, help="Threads; by default one for each core.")] = None,
    progress: Annotated[bool, Option(help="Show progress bars on standard error.")] = True,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Measure folders of music and compare them, with 95% intervals and Mann-Whitney tests.

    ritornello evaluate generated real --report report.html

    ritornello evaluate tunes --form AABA --corpus training_tunes --format markdown
    """
    refuse_existing(filter(None, (output, report)), force)
    if output and report and output.resolve() == report.resolve():
        raise ValueError(f"--output and --report are the same file, {output}")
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
    tables = format_comparison(
        comparison, style or _BY_EXTENSION.get(output.suffix.lower() if output else "", "text")
    )
    if output:
        output.write_text(tables, encoding="utf-8")
    else:
        typer.echo(tables, nl=False)
    if report:
        report.write_text(html_report(comparison, examples=examples, progress=progress), encoding="utf-8")
    for group in comparison.groups:
        if not any(group.results[name][f"{key}_count"] for name, key, _ in comparison.measures):
            raise ValueError(f"nothing in {group.name} could be measured")
