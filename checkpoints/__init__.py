"""The bundled models, each a complete Hub folder."""

from pathlib import Path

NAMES = ("tunesformer-folk", "music-transformer-pop")


def checkpoint_path(name: str) -> str:
    """The folder of a bundled model, for `from_pretrained` and `pipeline`."""
    if name not in NAMES:
        raise ValueError(f"no bundled model is named {name!r}; there are {' and '.join(NAMES)}")
    return str(Path(__file__).parent / name)


def model_source(name: str) -> str:
    """What `from_pretrained` takes for a bundled model's name, a folder or a Hub id."""
    return checkpoint_path(name) if name in NAMES else name
