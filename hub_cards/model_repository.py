"""Publish a model's folder."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo

from ritornello.hub_cards.loader import LOADER, add_loader
from ritornello.hub_cards.model_card import for_repository, model_card, model_kind, read_json
from ritornello.hub_cards.repository import Repository, Token

_INDEX = "model.safetensors.index.json"
_SMALL_FILES = (
    "README.md",
    "config.json",
    "generation_config.json",
    "run.json",
    "tokenizer.json",
    "tokenizer_config.json",
    LOADER,
)
_TERMS = ("LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE")
RECORDS = ("README.md", "run.json", *_TERMS)
"""The files that speak of a model, and that `save_pretrained` does not write."""
_is_shard = re.compile(r"model(-\d+-of-\d+)?\.safetensors").fullmatch


def publish(
    folder: str | Path,
    repo_id: str,
    private: bool | None = True,
    token: Token = None,
    *,
    replace: bool = True,
) -> CommitInfo:
    """Upload a model's folder as a complete repository, in one commit. The folder is only read.

    Only the model goes: weights, config, tokenizer, card, `run.json` and a licence. Checkpoints, logs and
    whatever else lies beside them stay. A public repository is refused unless `private` is False.

    Args:
        replace: False refuses a repository that holds a model already.
    """
    model_files(folder)  # before a repository is made for it
    return upload_model(folder, Repository(repo_id, private=private, token=token), replace=replace)


def upload_model(
    folder: str | Path, repository: Repository, message: str | None = None, name: str = "", **options: Any
) -> CommitInfo:
    """`publish` to an open repository. The options are those of `Repository.commit`.

    Args:
        name: What the folder's card calls the model, if that is not the folder's name.
    """
    files: dict[str, Path | bytes] = {path.name: path for path in model_files(folder)}
    with TemporaryDirectory() as temporary:
        staged = Path(temporary, repository.name)  # a card is named after its folder
        staged.mkdir()
        for small in files.keys() & _SMALL_FILES:
            shutil.copyfile(Path(folder, small), staged / small)
        add_loader(staged)
        files |= {path.name: path.read_bytes() for path in staged.iterdir()}
        card = staged / "README.md"
        text = card.read_text(encoding="utf-8-sig") if card.exists() else model_card(staged)
    files["README.md"] = for_repository(text, name or Path(folder).resolve().name, repository.id).encode()
    return repository.commit(files, message or "Upload the model", supersedes=is_model_file, **options)


def model_files(folder: str | Path) -> list[Path]:
    """The files of a folder that are the model. Raises an error if any is missing."""
    folder = Path(folder)
    if not (folder / "config.json").is_file():
        raise FileNotFoundError(f"{folder} holds no model: it has no config.json")
    config = read_json(folder / "config.json")
    model_kind(config)
    needed = ["model.safetensors"]
    if not (folder / needed[0]).exists() and (folder / _INDEX).exists():
        shards = set(read_json(folder / _INDEX).get("weight_map", {}).values())
        if not shards or not all(map(_is_shard, shards)):
            raise ValueError(f"{folder / _INDEX} must name shards of the model in that folder")
        needed = [_INDEX, *sorted(shards)]
    if missing := [name for name in needed if not (folder / name).is_file()]:
        raise FileNotFoundError(f"{folder} is not a complete model: it has no {missing[0]}")
    if config["model_type"] != "gpt2" and not read_json(folder / "tokenizer_config.json"):
        raise FileNotFoundError(f"{folder} has no tokenizer; save it there with tokenizer.save_pretrained")
    return [folder / name for name in (*needed, *_SMALL_FILES, *_TERMS) if (folder / name).is_file()]


def is_model_file(name: str) -> bool:
    """Whether a file belongs to the model that is in a folder, and so must go when another takes its place."""
    return name in (*_SMALL_FILES, _INDEX) or bool(_is_shard(name))
