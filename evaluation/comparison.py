"""Several folders side by side."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from ritornello.evaluation.intervals import mann_whitney
from ritornello.evaluation.measuring import corpus_index, measure_pieces, read_predictions
from ritornello.evaluation.metrics import METRICS, find_metric
from ritornello.evaluation.passages import CorpusIndex
from ritornello.evaluation.pieces import Inputs, Piece
from ritornello.notation import NotationError, Tune
from ritornello.notation.printable import printable

USUAL_METRICS = ("pitch_class_entropy", "pitch_class_consistency", "structureness")


@dataclass
class Group:
    """One folder: its pieces, and what `measure` returned for each metric."""

    name: str
    pieces: list[Piece]
    results: dict[str, dict[str, Any]]


@dataclass
class Comparison:
    """Groups that were measured by the same metrics."""

    groups: list[Group]

    @property
    def measures(self) -> list[tuple[str, str, str]]:
        """The metric, the key and the label of each measure that some group has values for."""
        return [
            (metric, key, label)
            for metric in self.groups[0].results
            for key, label in METRICS[metric].measures.items()
            if metric != "form_accuracy"
            or any(group.results[metric][f"{key}_count"] for group in self.groups)
        ]

    @property
    def tests(self) -> list[dict[str, Any]]:
        """A two-sided Mann-Whitney test of each measure for each pair of groups, uncorrected."""
        tests = []
        for one, other in combinations(self.groups, 2):
            for metric, key, _ in self.measures:
                u, p = mann_whitney(*(group.results[metric][f"{key}_values"] for group in (one, other)))
                tests.append({"measure": key, "a": one.name, "b": other.name, "u": u, "p": p})
        return tests

    def to_dict(self) -> dict[str, Any]:
        return {
            "groups": [{"name": group.name, **group.results} for group in self.groups],
            "tests": self.tests,
        }


def compare(
    folders: Sequence[str | os.PathLike[str]],
    metrics: Sequence[str] = (),
    *,
    form: str | None = None,
    corpus: CorpusIndex | Inputs | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Measure each folder (or file).

    Args:
        metrics: By default the two of pitch classes, and structureness.
        form: Adds `form_accuracy`, with this form asked of every tune.
        corpus: Adds `novelty`, against these pieces.
        sample: Measure structureness, the one slow metric, on at most this many pieces of each folder.
    """
    if isinstance(folders, str | os.PathLike) or not folders:
        raise ValueError("folders is a list of one or more folders")
    added = ["form_accuracy"] * (form is not None) + ["novelty"] * (corpus is not None)
    chosen = {name: find_metric(name) for name in (*(metrics or USUAL_METRICS), *added)}
    if sample is not None and "structureness" not in chosen:
        raise ValueError("a sample is drawn for structureness only, which is not among the metrics")
    for folder in folders:
        if not os.path.exists(folder):
            raise FileNotFoundError(f"no such file or folder: {os.fspath(folder)}")

    # All is read before any is measured, so that a mistake shows at once.
    def read(metric: str, form: str | None) -> list[list[Piece]]:
        return read_predictions(metric, folders, form, progress, workers)

    index = corpus_index(corpus, progress, workers) if "novelty" in chosen else None
    settings = {"sample": sample, "corpus": index}
    tunes = read("form_accuracy", form) if "form_accuracy" in chosen else []
    pieces = tunes if list(chosen) == ["form_accuracy"] else read("structureness", None)
    groups = []
    for at, folder in enumerate(folders):
        groups.append(group := Group(printable(os.fspath(folder)), pieces[at], {}))
        played = [] if pieces is tunes else list(map(_played, pieces[at]))
        for name, metric in chosen.items():
            own = {key: value for key, value in settings.items() if key in metric.settings}
            measured = tunes[at] if name == "form_accuracy" else played
            group.results[name] = measure_pieces(
                name, measured, seed=seed, workers=workers, progress=progress, **own
            )
    return Comparison(groups)


def _played(piece: Piece) -> Piece:
    """A tune is played once for all the metrics. If it cannot be, each of them finds that and says so."""
    if isinstance(piece.music, Tune):
        with suppress(NotationError):
            return replace(piece, music=piece.music.to_performance())
    return piece
