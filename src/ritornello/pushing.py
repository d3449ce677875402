"""From a model or a tokenizer in memory to a repository whose card is true."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub import CommitInfo, ModelCard

from ritornello.hub_cards.model_card import model_kind, read_json, tokenizer_card, write_model_card
from ritornello.hub_cards.model_repository import upload_model
from ritornello.hub_cards.repository import Repository
from ritornello.model_sources import Tokenizer, copy_records, fits, saved_tokenizer, source_folder
from ritornello.tokenization import AbcTokenizer, MidiTokenizer


def push_model(
    model: Any,
    tokenizer: Tokenizer | None,
    repository: Repository,
    max_shard_size: int | str,
    tags: list[str],
    **commit: Any,
) -> CommitInfo:
    """The card and record of the folder that it was loaded from go along only if the weights are still those."""
    source = source_folder(model.config.name_or_path, repository.api.token)
    is_unchanged = source is not None and _has_weights_of(model, source)
    own = None if source is None else saved_tokenizer(source, model.config.to_dict())
    if tokenizer is None:
        tokenizer = own if is_unchanged and own else _likely_tokenizer(model, own, repository)
    if not fits(tokenizer, model.config.to_dict()):
        raise ValueError(f"this {type(tokenizer).__name__} of {len(tokenizer)} ids is not that model's")

    with TemporaryDirectory() as temporary:
        folder = Path(temporary, repository.name)
        model.save_pretrained(folder, max_shard_size=max_shard_size)
        tokenizer.save_pretrained(folder)
        keeps_card = is_unchanged and own is not None and _tokens(own) == _tokens(tokenizer)
        if source:
            copy_records(source, folder, but=() if keeps_card else ("README.md", "run.json"))
        if not (folder / "README.md").exists():
            write_model_card(folder, origin=_origin(model.config.name_or_path, source))
        if tags:
            card = ModelCard.load(folder / "README.md")
            card.data.tags = list(dict.fromkeys([*(card.data.tags or ()), *tags]))
            card.save(folder / "README.md")
        return upload_model(folder, repository, name=Path(model.config.name_or_path).resolve().name, **commit)


def push_tokenizer(
    tokenizer: Tokenizer, repository: Repository, message: str | None, **commit: Any
) -> CommitInfo:
    """A model that is in the repository keeps its card, and a tokenizer that would not suit it is refused."""
    with TemporaryDirectory() as temporary:
        held = repository.download(("config.json", "run.json"), Path(temporary, "held"))
        if config := read_json(held / "config.json"):
            trained = read_json(held / "run.json").get("tokens", _tokens(tokenizer))
            if not fits(tokenizer, config) or trained != _tokens(tokenizer):
                raise ValueError(
                    f"{repository.id} holds a model that was made for another tokenizer; "
                    "to replace both, use model.push_to_hub(..., tokenizer=tokenizer)"
                )
        if "tokenizer.json" in repository.files:
            raise ValueError(f"{repository.id} holds a stock tokenizer, which this one would break")
        tokenizer.save_pretrained(saved := Path(temporary, "new"))
        files = {path.name: path.read_bytes() for path in saved.iterdir()}
    if not config and "README.md" not in repository.files:
        files["README.md"] = tokenizer_card(repository.id).encode()
    return repository.commit(files, message or "Upload the tokenizer", **commit)


def _has_weights_of(model: Any, source: Path) -> bool:
    try:
        saved = type(model).from_pretrained(source).state_dict()
    except (OSError, RuntimeError):  # gone, or no longer of this shape
        return False
    weights = model.state_dict()
    return saved.keys() == weights.keys() and all(
        torch.equal(saved[name].float(), weight.float().cpu()) for name, weight in weights.items()
    )


def _origin(name: str, source: Path | None) -> str:
    if not name:
        return ""
    is_on_hub = source is not None and source != Path(name)
    origin = f"It started from the model {name if is_on_hub else Path(name).resolve().name}."
    credit = source and read_json(source / "run.json").get("data", {}).get("credit")
    return f"{origin} That was trained on: {credit}" if credit else origin


def _likely_tokenizer(model: Any, own: Tokenizer | None, repository: Repository) -> Tokenizer:
    """The size of its vocabulary tells a Music Transformer's. Nothing in a TunesFormer tells its placement."""
    config = model.config.to_dict()
    if model_kind(config) == "music-transformer":
        notation = "duration" if config["vocab_size"] == len(MidiTokenizer()) else "note-off"
        return MidiTokenizer(notation, start_token=config["vocab_size"] != 390)
    with TemporaryDirectory() as temporary:
        held = saved_tokenizer(repository.download(("tokenizer_config.json",), Path(temporary)), config)
    if own and held and _tokens(own) != _tokens(held):
        raise ValueError(
            f"the model was loaded with the placement {_tokens(own)}, and {repository.id} has "
            f"{_tokens(held)}; say which is right with tokenizer="
        )
    if not (own or held):
        warnings.warn("no tokenizer was given, so the placement GP is assumed", stacklevel=4)
    return own or held or AbcTokenizer()


def _tokens(tokenizer: Tokenizer) -> str:
    return tokenizer.placement if isinstance(tokenizer, AbcTokenizer) else tokenizer.notation
