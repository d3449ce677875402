"""One metric over many pieces: means, intervals, and an account of every piece."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from tqdm.contrib.concurrent import thread_map

from ritornello.evaluation import intervals
from ritornello.evaluation.metrics import find_metric
from ritornello.evaluation.passages import CorpusIndex
from ritornello.evaluation.pieces import Inputs, Piece, as_list, progress_bar, read_pieces
from ritornello.evaluation.threads import thread_count
from ritornello.notation import NotationError
from ritornello.notation.form_request import read_form
from ritornello.notation.printable import printable

Forms = str | Sequence[str | None] | None


def measure(
    metric: str,
    predictions: Inputs,
    references: Forms = None,
    *,
    progress: bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Apply a metric to many pieces. The `evaluate` modules return the same, but are slow to import.

    Args:
        metric: The name of one of the five plain functions, such as `structureness`.
        predictions: Folders, files, bytes, ABC text or music objects. Each tune of a tunebook is a piece.
        references: For `form_accuracy`: the form asked of each prediction, or one form for all.
        progress: Show progress bars. By default, on a terminal only.
        **options: `seed`, `workers` (the cores to use; all by default) and the metric's own settings.

    Returns:
        For each measure `m`: `m` (the mean), `m_interval`, `m_count` and `m_values`, which follows `pieces`.
        `left_out` lists the pieces with no values, and `settings` what was used.

    >>> measure("pitch_class_entropy", ["K:C\\nCD|", "K:C\\nCDEF|"])["pitch_class_entropy"]
    1.5
    """
    find_metric(metric)
    groups = read_predictions(metric, predictions, references, progress, options.get("workers"))
    return measure_pieces(
        metric, [piece for group in groups for piece in group], progress=progress, **options
    )


def read_predictions(
    metric: str,
    predictions: Inputs,
    references: Forms,
    progress: bool | None = None,
    workers: int | None = None,
) -> list[list[Piece]]:
    """The pieces of each prediction, with the form that was asked of it."""
    sources, tunes = as_list(predictions), metric == "form_accuracy"
    if references is not None and not tunes:
        raise ValueError(f"{metric} takes no references" + "; pass corpus= instead" * (metric == "novelty"))
    forms = (
        [references] * len(sources) if references is None or isinstance(references, str) else list(references)
    )
    if len(forms) != len(sources):
        raise ValueError(f"there are {len(sources)} predictions but {len(forms)} references")
    for form in forms:
        if form is not None:
            read_form(form)
    return [
        [
            replace(piece, form=form)
            for piece in read_pieces(source, tunes=tunes, workers=workers, progress=progress)
        ]
        for source, form in zip(sources, forms, strict=True)
    ]


def measure_pieces(
    name: str,
    pieces: Sequence[Piece],
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
    **given: Any,
) -> dict[str, Any]:
    """`measure`, for pieces that have been read."""
    metric, is_form = find_metric(name), name == "form_accuracy"
    if unknown := given.keys() - metric.settings.keys():
        known = ", ".join([*metric.settings, "seed", "workers", "progress"])
        raise ValueError(f"{name} has no setting {min(unknown)!r}; it has {known}")
    threads = thread_count(workers)
    settings = {**metric.settings, **given}
    result: dict[str, Any] = {"settings": {**settings, **metric.constants, **_bootstrap_settings(seed)}}
    pieces = [replace(piece, name=piece.name or f"#{number}") for number, piece in enumerate(pieces, 1)]
    if "sample" in settings:
        chosen = sampled(pieces, settings.pop("sample"), seed)
        result["not_sampled"], pieces = len(pieces) - len(chosen), chosen
    if "corpus" in settings:
        index = settings["corpus"] = corpus_index(settings["corpus"], progress, workers)
        result["settings"]["corpus"] = len(index.names)
        result["corpus_left_out"] = [_problem(piece.name, piece.music) for piece in index.left_out]

    def score(piece: Piece) -> tuple[dict[str, Any], Exception | None]:
        try:
            if isinstance(piece.music, NotationError):
                raise piece.music
            return metric.score(piece.music, **({"form": piece.form} if is_form else settings)), None
        except (NotationError, OSError) as error:
            return (metric.score(None, piece.form) if is_form else {}), error

    outcomes = thread_map(score, pieces, max_workers=threads, **progress_bar(name, progress))
    summary: dict[str, Any] = {}
    for key in (*metric.measures, *metric.details):
        values = [scores.get(key) for scores, _ in outcomes]
        if key in metric.measures:
            summary[key], summary[f"{key}_interval"] = intervals.mean_interval(values, seed=seed)
            summary[f"{key}_count"] = len(values) - values.count(None)
        summary[f"{key}_values"] = values
    problems = [
        _problem(piece.name, error) for piece, (_, error) in zip(pieces, outcomes, strict=True) if error
    ]
    if is_form:
        result |= {"similarity_by_level": _by_level(summary["levels_values"]), "failures": problems}
    return (
        summary
        | {"pieces": [piece.name for piece in pieces], "left_out": [] if is_form else problems}
        | result
    )


def sampled(pieces: Sequence[Piece], size: int | None, seed: int) -> list[Piece]:
    """At most `size` of the readable pieces, in order, with all the unreadable ones."""
    if size is not None and size < 1:
        raise ValueError(f"sample is 1 or more pieces, not {size}")
    readable = [at for at, piece in enumerate(pieces) if not isinstance(piece.music, NotationError)]
    dropped = set(readable) - set(
        random.Random(seed).sample(readable, min(size or len(readable), len(readable)))
    )
    return [piece for at, piece in enumerate(pieces) if at not in dropped]


def corpus_index(
    corpus: CorpusIndex | Inputs | None, progress: bool | None, workers: int | None
) -> CorpusIndex:
    if corpus is None:
        raise ValueError("novelty needs a corpus of reference pieces to compare with")
    return (
        corpus if isinstance(corpus, CorpusIndex) else CorpusIndex(corpus, workers=workers, progress=progress)
    )


def _bootstrap_settings(seed: int) -> dict[str, Any]:
    return {
        "interval": "BCa",
        "confidence": intervals.CONFIDENCE,
        "resamples": intervals.RESAMPLES,
        "seed": seed,
    }


def _problem(name: str, error: object) -> dict[str, str]:
    cause = error.cause if isinstance(error, NotationError) else "cannot be opened"
    return {"piece": name, "cause": cause, "message": printable(str(error))}


def _by_level(levels: Sequence[Sequence[Sequence[int]]]) -> dict[int, float]:
    """The mean measured similarity at each level that was asked for."""
    measured = defaultdict(list)
    for asked, level in (pair for pairs in levels for pair in pairs):
        measured[asked].append(level)
    return {asked: fmean(measured[asked]) for asked in sorted(measured)}
