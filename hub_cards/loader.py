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


def add_loader(folder: str | Path) -> None:
    """Name our classes in the `auto_map` of a folder's config and tokenizer. Other models are left alone."""
    module = Path(LOADER).stem
    config, tokenizer = Path(folder, "config.json"), Path(folder, "tokenizer_config.json")
    if name := _MODELS.get(read_json(config).get("model_type", "")):
        model = f"{module}.{name}ForCausalLM"
        _name(config, AutoConfig=f"{module}.{name}Config", AutoModel=model, AutoModelForCausalLM=model)
    if (name := read_json(tokenizer).get("tokenizer_class")) in _TOKENIZERS:
        _name(tokenizer, AutoTokenizer=[f"{module}.{name}", None])


def _name(path: Path, **classes: object) -> None:
    path.with_name(LOADER).write_text(_CODE, encoding="utf-8")
    settings = read_json(path)
    if settings.get("auto_map") != classes:
        text = json.dumps(settings | {"auto_map": classes}, indent=2, sort_keys=True)
        path.write_text(text + "\n", encoding="utf-8")
