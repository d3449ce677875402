"""The five metrics, each as what it measures, its settings, and a function of one piece."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ritornello.evaluation import pitch_classes
from ritornello.evaluation.chroma import chromagram
from ritornello.evaluation.form_measures import FORM_MEASURES, form_accuracy
from ritornello.evaluation.passages import CHORD_SECONDS, novelty
from ritornello.evaluation.pieces import Input, as_performance
from ritornello.evaluation.scape import BANDS, indicators
from ritornello.evaluation.similarity import FRAME_RATE, self_similarity
from ritornello.notation import NotationError, Performance


@dataclass(frozen=True)
class Metric:
    """How `measure` applies a metric.

    Attributes:
        measures: The numbers that are averaged, each with its label in tables.
        score: From a piece's music and the settings to those numbers, and any `details`.
        settings: What a caller may set, with the defaults.
        constants: What is fixed, for the record.
    """

    measures: Mapping[str, str]
    score: Callable[..., dict[str, Any]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)
    details: tuple[str, ...] = ()


def _notes(music: Input) -> Performance:
    """Silence would pass for perfectly steady and perfectly new, so it stays out of every mean."""
    performance = as_performance(music)
    if not len(performance):
        raise NotationError("silent")
    return performance


def _structureness(music: Input) -> dict[str, float]:
    chroma = chromagram(music)
    if not chroma.size:
        raise NotationError("silent")
    return indicators(self_similarity(chroma))


METRICS = {
    "pitch_class_entropy": Metric(
        {"pitch_class_entropy": "PCE"},
        lambda music: {"pitch_class_entropy": pitch_classes.pitch_class_entropy(_notes(music))},
    ),
    "pitch_class_consistency": Metric(
        {"pitch_class_consistency": "PCC"},
        lambda music, **settings: {
            "pitch_class_consistency": pitch_classes.pitch_class_consistency(_notes(music), **settings)
        },
        settings={"pseudo_count": pitch_classes.PSEUDO_COUNT, "spans": pitch_classes.SPANS},
    ),
    "structureness": Metric(
        {band: f"SI {band}" for band in BANDS},
        _structureness,
        settings={"sample": None},
        constants={f"{band}_seconds": [end / FRAME_RATE for end in ends] for band, ends in BANDS.items()},
    ),
    "form_accuracy": Metric(
        {name: name.replace("_", " ").capitalize() for name in FORM_MEASURES},
        form_accuracy,
        details=("levels",),
    ),
    "novelty": Metric(
        {"novelty": "Novelty", "longest_passage": "Longest passage"},
        lambda music, corpus: novelty(_notes(music), corpus),
        settings={"corpus": None},
        constants={"chord_seconds": CHORD_SECONDS},
        details=("source",),
    ),
}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise ValueError(f"no metric is named {name!r}; there are {', '.join(METRICS)}")
    return METRICS[name]
