"""`save_pretrained` and `push_to_hub` for our classes.

A repository takes a model, a tokenizer and a card, whose packages may not import one another. So these
methods live here, and registration gives them to the classes.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from transformers import Pipeline, PreTrainedConfig, PreTrainedModel

_PUSH_OPTIONS = ("private", "token", "commit_message", "create_pr")


def add_hub_methods(*classes: Any) -> None:
    for cls in classes:
        if not issubclass(cls, Pipeline):
            # Trusted loading calls this, and later saves would then copy our source files piecemeal.
            cls.register_for_auto_class = classmethod(lambda cls, auto_class=None: None)
        cls.save_pretrained = _saving(cls.save_pretrained)
        if not issubclass(cls, PreTrainedConfig):
            cls.push_to_hub = push_to_hub


def _saving(save: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(save)
    def save_pretrained(self: Any, save_directory: str | Path, *args: Any, **kwargs: Any) -> Any:
        from ritornello.hub_cards.loader import auto_map, write_loader

        is_config = isinstance(self, PreTrainedConfig)
        pushes = not is_config and kwargs.pop("push_to_hub", False)
        repo_id = kwargs.pop("repo_id", Path(save_directory).name) if pushes else None
        options = {name: kwargs.pop(name) for name in _PUSH_OPTIONS if pushes and name in kwargs}
        # A model's loader comes with its config, which is saved on one rank only.
        classes = auto_map(self.model_type if is_config else type(self).__name__)
        if classes:
            setattr(self, "auto_map" if is_config else "_auto_map", classes)
        saved = save(self, save_directory, *args, **kwargs)
        if classes:
            write_loader(save_directory)
        if pushes and kwargs.get("is_main_process", True):
            self.push_to_hub(repo_id, **options)
        return saved

    return save_pretrained


def push_to_hub(
    self: Any,
    repo_id: str,
    *,
    private: bool | None = None,
    token: str | bool | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str = "50GB",
    tags: list[str] | str | None = None,
    tokenizer: Any = None,
) -> str:
    """Upload to the Hub in one commit, privately unless `private` is False.

    A model or a pipeline makes a complete repository, with its tokenizer and a card. The arguments are those
    of transformers, and `tokenizer`, for a model whose own cannot be found where it was loaded from.
    """
    from ritornello import pushing
    from ritornello.hub_cards.repository import Repository

    repository = Repository(repo_id, private=private, token=token, revision=revision, create_pr=create_pr)
    commit = {"message": commit_message, "commit_description": commit_description}
    if isinstance(self, Pipeline):
        self, tokenizer = self.model, tokenizer or self.tokenizer
    if not isinstance(self, PreTrainedModel):
        repository.too_open &= private is True  # a fixed vocabulary gives nothing away
        return pushing.push_tokenizer(self, repository, **commit)
    tags = [*(self.model_tags or ()), *([tags] if isinstance(tags, str) else tags or ())]
    return pushing.push_model(self, tokenizer, repository, max_shard_size, tags, **commit)
