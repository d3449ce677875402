"""The experiments of both papers, each as one resumable call."""

from ritornello.training.experiments.notations import compare_notations
from ritornello.training.experiments.placements import compare_placements

__all__ = ["compare_notations", "compare_placements"]
