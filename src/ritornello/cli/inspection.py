"""What `ritornello inspect` finds in a file, and how it shows that."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ritornello.cli.inputs import named_pieces
from ritornello.evaluation import pitch_class_consistency, pitch_class_entropy, structureness
from ritornello.evaluation.markup import Table, format_csv, format_json, format_tables, number_cell
from ritornello.evaluation.metrics import METRICS
from ritornello.notation import NotationError, Performance, Tune, read_score_tune, to_performance
from ritornello.notation.abc.grammar import CONTROL_CODE
from ritornello.notation.loading import SCORE_EXTENSIONS, Music
from ritornello.notation.printable import printable

Description = dict[str, Any]

_SHOWN_CHARACTERS = 64
_LABELS = {key: label for metric in METRICS.values() for key, label in metric.measures.items()}


def read(file: Path, number: int | None) -> list[tuple[str, Music]]:
    """The named pieces of a file. A score is two: all its parts, and the tune of its top voice."""
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder; ritornello evaluate measures those")
    named = named_pieces(file, number)
    if file.suffix.lower() in SCORE_EXTENSIONS and (top := _if_possible("top voice", read_score_tune, file)):
        named.append((f"{file}, top voice", top))
    return named


def describe(name: str, music: Music, tokens: bool) -> Description:
    """A part that this piece cannot have is missing, with a warning of why."""
    performance = to_performance(music)
    description: Description = {
        "piece": printable(name),
        "notes": len(performance),
        "seconds": performance.seconds,
    }
    if isinstance(music, Tune):
        description |= {"title": music.title, "key": str(music.key), "meter": str(music.meter)}
        description["form"] = {
            "labels": music.labels,
            "bars": music.form.bars,
            "similarity": music.form.similarity,
        }
    if tokens:
        description["tokens"] = _if_possible(f"MIDI tokens for {name}", _midi_tokens, performance) or {}
        if isinstance(music, Tune) and (abc := _if_possible(f"codes for {name}", _abc_tokens, music)):
            description["codes"] = "".join(filter(CONTROL_CODE.fullmatch, abc))
            description["tokens"] = {"abc": abc} | description["tokens"]
    description["metrics"] = {
        "pitch_class_entropy": pitch_class_entropy(performance),
        "pitch_class_consistency": pitch_class_consistency(performance),
        **(_if_possible(f"structureness for {name}", structureness, performance) or {}),
    }
    return description


def _if_possible(what: str, function: Callable[[Any], Any], argument: object) -> Any:
    try:
        return function(argument)
    except NotationError as error:
        return warnings.warn(f"no {what}: {error.cause}", stacklevel=2)


def _abc_tokens(tune: Tune) -> list[str]:
    from ritornello.tokenization import AbcTokenizer

    return AbcTokenizer().tokenize(tune)


def _midi_tokens(performance: Performance) -> dict[str, list[str]]:
    from ritornello.tokenization import MidiTokenizer
    from ritornello.tokenization.midi_vocabulary import NOTATIONS

    return {notation: MidiTokenizer(notation).tokenize(performance) for notation in NOTATIONS}


def format_descriptions(descriptions: list[Description], style: str) -> str:
    if style == "json":
        return format_json(descriptions)
    if style == "csv":
        return format_csv([{"Piece": one["piece"], **dict(_facts(one))} for one in descriptions])
    return format_tables((table for one in descriptions for table in _tables(one)), style)


def _facts(description: Description) -> Iterator[tuple[str, str]]:
    for key in ("title", "key", "meter", "notes"):
        if description.get(key, "") != "":
            yield key.capitalize(), printable(str(description[key]))
    yield "Seconds", f"{description['seconds']:.1f}"
    if "form" in description:
        yield "Form", " ".join(filter(None, description["form"]["labels"]))
    if "codes" in description:
        yield "Codes", description["codes"]
    for notation, tokens in description.get("tokens", {}).items():
        yield f"Tokens, {notation}", str(len(tokens))
    for key, value in description["metrics"].items():
        yield _LABELS[key], number_cell(value)


def _tables(description: Description) -> Iterator[Table]:
    yield Table("Summary", [["Piece", description["piece"]], *map(list, _facts(description))])
    if form := description.get("form"):
        sections = zip(form["labels"], form["bars"], form["similarity"], strict=True)
        rows = [
            [label or "upbeat", str(bars), " ".join(map(str, levels))] for label, bars, levels in sections
        ]
        yield Table("Sections", [["Section", "Written bars", "Similarity to each earlier one"], *rows])
    starts = [[name, _start(tokens, name)] for name, tokens in description.get("tokens", {}).items()]
    yield Table("Tokens", [["Notation", "Start"], *starts])


def _start(tokens: list[str], notation: str) -> str:
    """ABC is shown after its codes, which have their own row."""
    text = ("" if notation == "abc" else " ").join(
        token for token in tokens if not CONTROL_CODE.fullmatch(token)
    )
    return printable(text[:_SHOWN_CHARACTERS]) + "..." * (len(text) > _SHOWN_CHARACTERS)
