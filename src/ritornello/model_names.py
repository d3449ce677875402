"""A model as the commands and the app name it: a bundled one's name, a folder or a Hub id."""

import re
from pathlib import Path
from typing import Any

from ritornello.checkpoints import NAMES, model_source

TUNE_MODEL, PIANO_MODEL = "tunesformer-folk", "music-transformer-pop"
MODEL_HELP = "A bundled model's name, a folder or a Hub id."


def load_pipeline(name: str) -> Any:
    """A name that is no model is refused in words that say what was looked for."""
    source = model_source(name)
    is_local, unknown = Path(source).exists(), f"{name} is not a folder, nor {' or '.join(NAMES)}"
    if is_local and not Path(source, "config.json").is_file():
        raise FileNotFoundError(f"{name} is not a model's folder: it has no config.json")
    if not is_local and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise FileNotFoundError(f"{unknown}, nor a Hub id such as you/my-model")
    import transformers

    try:
        return transformers.pipeline("music-generation", model=source)
    except OSError as error:
        if is_local:
            raise
        raise OSError(f"{unknown}, and the Hub did not give it: {error}") from error


def plays_piano(pipeline: Any) -> bool:
    """Whether it writes performances, and not tunes."""
    return pipeline.model.config.model_type == "music-transformer"
