"""Measure music: plain functions of one piece, `measure` for many, `compare` for folders, and plots."""

from ritornello.evaluation.chroma import chromagram
from ritornello.evaluation.comparison import Comparison, compare
from ritornello.evaluation.form_measures import form_accuracy
from ritornello.evaluation.intervals import mann_whitney, mean_interval
from ritornello.evaluation.measuring import measure
from ritornello.evaluation.passages import CorpusIndex, novelty
from ritornello.evaluation.paths import metric_path
from ritornello.evaluation.pitch_classes import pitch_class_consistency, pitch_class_entropy
from ritornello.evaluation.plots import plot_piano_roll, plot_scape, plot_self_similarity
from ritornello.evaluation.rating_tables import format_ratings
from ritornello.evaluation.ratings import Rating, summarize_ratings
from ritornello.evaluation.report import html_report
from ritornello.evaluation.scape import scape_plot
from ritornello.evaluation.similarity import self_similarity
from ritornello.evaluation.structure import structureness
from ritornello.evaluation.tables import format_comparison

__all__ = [
    "Comparison",
    "CorpusIndex",
    "Rating",
    "chromagram",
    "compare",
    "form_accuracy",
    "format_comparison",
    "format_ratings",
    "html_report",
    "mann_whitney",
    "mean_interval",
    "measure",
    "metric_path",
    "novelty",
    "pitch_class_consistency",
    "pitch_class_entropy",
    "plot_piano_roll",
    "plot_scape",
    "plot_self_similarity",
    "scape_plot",
    "self_similarity",
    "structureness",
    "summarize_ratings",
]
