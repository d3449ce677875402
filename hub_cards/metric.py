"""Publish one of our `evaluate` modules. That library loads modules from Spaces."""

import html
import re
from pathlib import Path

from huggingface_hub import CommitInfo, RepoCard

from ritornello.evaluation.paths import metric_path
from ritornello.hub_cards.repository import Repository, Token

_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>{}</title>\n<pre style="white-space: pre-wrap">{}</pre>\n'


def publish_metric(
    name: str, repo_id: str, private: bool | None = True, token: Token = None, *, replace: bool = True
) -> CommitInfo:
    """Upload a metric and its card as a static Space, for `evaluate.load(repo_id)`.

    The module needs Ritornello where it is loaded. The other arguments are those of `publish`.
    """
    folder = Path(metric_path(name))
    if not re.fullmatch(r"[\w-]+", repo_id.rpartition("/")[2]):
        raise ValueError(f"evaluate imports a Space by its name, so it may hold no dot: {repo_id!r}")
    repository = Repository(repo_id, "space", private, token)
    text = (folder / "README.md").read_text(encoding="utf-8")
    card = RepoCard(text.replace(f'ritornello.metric_path("{name}")', f'"{repository.id}"'))
    card.data["sdk"] = "static"
    files: dict[str, Path | bytes] = {
        f"{repository.name}.py": folder / f"{name}.py",  # evaluate looks for a script of the Space's name
        "README.md": card.content.encode(),
        "index.html": _PAGE.format(html.escape(card.data["title"]), html.escape(card.text)).encode(),
        "requirements.txt": b"ritornello\n",
    }
    return repository.commit(files, "Upload the metric", replace=replace)
