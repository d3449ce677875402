"""Where the `evaluate` modules are."""

from pathlib import Path

_MODULES = Path(__file__).parent / "modules"


def metric_path(name: str) -> str:
    """What to give `evaluate.load` for one of the bundled metrics. It loads with no network."""
    names = sorted(script.parent.name for script in _MODULES.glob("*/*.py"))
    if name not in names:
        raise ValueError(f"no metric is named {name!r}; there are {', '.join(names)}")
    return str(_MODULES / name)
