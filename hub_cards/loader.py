"""What lets a folder load with `trust_remote_code=True` where Ritornello is installed but not imported."""

import json
from pathlib import Path

from ritornello.hub_cards.model_card import read_json

LOADER = "modeling_ritornello.py"
_MODELS = {"tunesformer": "TunesFormer", "music-transformer": "MusicTransformer"}
_TOKENIZERS = ("AbcTokenizer", "MidiTokenizer")
_CODE = '''\
"""Loads this model through the `ritornello` package, which must be installed."""

from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from ritornello.tokenization import AbcTokenizer, MidiTokenizer

__all__ = [
    "AbcTokenizer",
    "MidiTokenizer",
    "MusicTransformerConfig",
    "MusicTransformerForCausalLM",
    "TunesFormerConfig",
    "TunesFormerForCausalLM",
]
'''


def auto_map(kind: object) -> dict[str, object] | None:
    """For one of our model types, or the name of one of our tokenizer classes; None for any other."""
    module = Path(LOADER).stem
    if kind in _TOKENIZERS:
        return {"AutoTokenizer": [f"{module}.{kind}", None]}
    if name := _MODELS.get(str(kind)):
        model = f"{module}.{name}ForCausalLM"
        return {"AutoConfig": f"{module}.{name}Config", "AutoModel": model, "AutoModelForCausalLM": model}
    return None


def write_loader(folder: str | Path) -> None:
    """Write the file that an `auto_map` names."""
    Path(folder, LOADER).write_text(_CODE, encoding="utf-8")


def add_loader(folder: str | Path) -> None:
    """Give a saved folder its `auto_map`s and their file. Other models are left alone."""
    for name, key in (("config.json", "model_type"), ("tokenizer_config.json", "tokenizer_class")):
        settings = read_json(path := Path(folder, name))
        if classes := auto_map(settings.get(key)):
            write_loader(folder)
            text = json.dumps(settings | {"auto_map": classes}, indent=2, sort_keys=True)
            path.write_text(text + "\n", encoding="utf-8")
