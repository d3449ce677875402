"""What the folder that a model came from says of it."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError

from ritornello.hub_cards.model_card import model_kind, read_json
from ritornello.hub_cards.model_repository import RECORDS
from ritornello.tokenization import AbcTokenizer, MidiTokenizer

Tokenizer = AbcTokenizer | MidiTokenizer


def source_folder(name: str, token: str | bool | None = None) -> Path | None:
    """A local folder or the snapshot of a Hub id; None if there is neither."""
    if not name or Path(name).is_dir():
        return Path(name) if name else None
    try:
        wanted = [*RECORDS, "*.json", "model*.safetensors"]
        return Path(snapshot_download(name, allow_patterns=wanted, token=token))
    except (OSError, HFValidationError):
        return None


def copy_records(source: Path, folder: Path, but: Collection[str] = ()) -> None:
    """Copy the card, the record of the run and the licence."""
    for name in RECORDS:
        if name not in but and (source / name).is_file():
            shutil.copyfile(source / name, folder / name)


def saved_tokenizer(folder: Path, config: dict[str, Any]) -> Tokenizer | None:
    """The tokenizer of ours that is saved in a folder, if it suits the model of that config."""
    name = read_json(folder / "tokenizer_config.json").get("tokenizer_class")
    for cls in (AbcTokenizer, MidiTokenizer):
        if cls.__name__ == name and fits(tokenizer := cls.from_pretrained(folder), config):
            return tokenizer
    return None


def fits(tokenizer: Tokenizer, config: dict[str, Any]) -> bool:
    cls = AbcTokenizer if model_kind(config) == "tunesformer" else MidiTokenizer
    return isinstance(tokenizer, cls) and len(tokenizer) == config["vocab_size"]
