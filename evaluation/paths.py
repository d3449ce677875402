"""Where the `evaluate` modules are."""

from pathlib import Path

from ritornello.evaluation.metrics import find_metric

_MODULES = Path(__file__).parent / "modules"


def metric_path(name: str) -> str:
    """What to give `evaluate.load` for one of the bundled metrics. It loads with no network."""
    find_metric(name)
    return str(_MODULES / name)
