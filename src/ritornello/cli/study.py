"""`ritornello study`."""

from collections import defaultdict
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from ritornello.cli.console import Progress, say
from ritornello.cli.outputs import Force, Output, Style, refuse_existing, style_of, write_text

if TYPE_CHECKING:
    from ritornello.study import Study

_ANSWERS = Path("answers.jsonl")
_MOST_NAMED = 10


class Questions(StrEnum):
    thesis = "thesis"
    quality = "quality"
    similarity = "similarity"


class _ServeByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_named else ["serve", *args])


study = typer.Typer(
    cls=_ServeByDefault,
    no_args_is_help=True,
    help="""Run a blind listening study, and report on it.

    Folders with no command before them are served.

    ritornello study duration note-off real

    ritornello study serve tunes --questions similarity --answers pairs.jsonl

    ritornello study report answers.jsonl
    """,
)


@study.command()
def serve(
    folders: Annotated[
        list[str],
        Argument(
            help="Each is a system, and each folder in it a corpus. "
            "SYSTEM=FOLDER and SYSTEM/CORPUS=FOLDER give other names."
        ),
    ],
    answers: Annotated[Path, Option(help="The file of answers, to start or to go on with.")] = _ANSWERS,
    questions: Annotated[
        Questions,
        Option(help="thesis: quality, impression, structure and richness. similarity: of pairs of sections."),
    ] = Questions.thesis,
    per_listener: Annotated[int, Option(min=1, help="The most pieces that one listener hears.")] = 30,
    seconds: Annotated[float | None, Option(help="Play only this much of each piece.")] = None,
    tempo: Annotated[int, Option(help="Quarter notes a minute, for every ABC tune.")] = 120,
    accompaniment: Annotated[bool, Option("--accompaniment", help="Play the tunes' chord symbols.")] = False,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8765,
    public_name: Annotated[
        list[str] | None, Option(help="A host name by which listeners come; may be repeated.")
    ] = None,
    progress: Progress = None,
) -> None:
    """Serve pieces to listeners, blind and in random order.

    Ctrl-C stops it, and the same command takes it up again.

    ritornello study serve duration note-off real --seconds 45

    ritornello study serve ours=out/run3 real=tunes --questions quality --host 0.0.0.0
    """
    from ritornello.study import Design, Study, StudyServer

    design = Design(questions.value, seconds, tempo, accompaniment)
    with (
        Study(folders, answers, design, per_listener=per_listener, progress=progress) as running,
        StudyServer(running, host, port, public_name or ()) as server,
    ):
        for error in running.left_out[:_MOST_NAMED]:
            say(f"warning: left out: {error}")
        if more := len(running.left_out[_MOST_NAMED:]):
            say(f"warning: left out: {more:,} more")
        with suppress(KeyboardInterrupt):
            typer.echo(f"{_contents(running)}\nThe study is at {server.url} (Ctrl-C stops it)")
            server.serve_forever()
    say(f"Answers in {answers}: {len(running.answers):,}")


def _contents(running: "Study") -> str:
    """Shows how the folders were understood, and whether lengths alone would tell the systems apart."""
    from statistics import median

    from ritornello.evaluation.markup import Table, format_tables

    lengths = defaultdict(list)
    for stimulus in running.stimuli:
        lengths[stimulus.system, stimulus.corpus].append(sum(clip.seconds for clip in stimulus.clips))
    header = ["System", "Corpus", "Pairs" if running.design.of_pairs else "Pieces", "Median seconds"]
    rows = [[*names, str(len(seconds)), f"{median(seconds):.0f}"] for names, seconds in lengths.items()]
    return format_tables([Table(f"Answers so far: {len(running.answers):,}", [header, *rows])])


@study.command()
def report(
    answers: Annotated[list[Path] | None, Argument(help=f"Files of answers; by default {_ANSWERS}.")] = None,
    style: Style = None,
    output: Output = None,
    ratings: Annotated[Path | None, Option(help="Also write each answer as a row of this CSV file.")] = None,
    seed: Annotated[int, Option(min=0, help="For the bootstrap.")] = 0,
    force: Force = False,
) -> None:
    """Give the means, tests and correlations of a study.

    Systems are compared by Mann-Whitney tests, overall and by corpus. The study may still be running.

    ritornello study report answers.jsonl

    ritornello study report lab.jsonl online.jsonl -o report.csv --ratings ratings.csv
    """
    answers = answers or [_ANSWERS]
    refuse_existing((output, ratings), force, keep=answers)
    from ritornello.evaluation import format_ratings, summarize_ratings
    from ritornello.evaluation.markup import format_csv
    from ritornello.study import read_answers

    given = read_answers(*answers)
    if not len(given):
        raise ValueError(f"there are no answers in {', '.join(map(str, answers))} yet")
    if ratings:
        write_text(format_csv(given.rows()), ratings, force)
    summary = summarize_ratings(given.ratings(), seed=seed)
    write_text(format_ratings(summary, style_of(style, output)), output, force)
