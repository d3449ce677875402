"""A repository on the Hub, changed one whole commit at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError

Token = str | bool | None


class Repository:
    """Opens a repository, and creates it if there is none: private, unless `private` is False.

    Attributes:
        id: Its full name, with the owner.
        files: What it held when it was opened.
    """

    def __init__(
        self,
        repo_id: str,
        kind: str = "model",
        private: bool | None = True,
        token: Token = None,
        revision: str | None = None,
        create_pr: bool = False,
    ) -> None:
        self.api, self.kind, self.revision, self.create_pr = HfApi(token=token), kind, revision, create_pr
        self.files: list[str] = []
        self.too_open = False
        self._private = private is not False
        with _explained(repo_id):
            try:
                self.id, is_new = self._create(repo_id, exist_ok=False), True
            except HfHubHTTPError:
                self.id, is_new = self._create(repo_id, exist_ok=True), False
            if revision and not revision.startswith("refs/pr/") and not create_pr:
                self.api.create_branch(self.id, branch=revision, repo_type=kind, exist_ok=True)
            if not is_new:
                found: Any = self.api.repo_info(self.id, repo_type=kind, revision=revision)
                self.files = [file.rfilename for file in found.siblings or ()]
                self.too_open = self._private and found.private is False

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    def download(self, names: Iterable[str], folder: Path) -> Path:
        """Put those of the named files that the repository holds in a folder, which is returned."""
        with _explained(self.id):
            for name in set(names) & set(self.files):
                self.api.hf_hub_download(
                    self.id, name, repo_type=self.kind, revision=self.revision, local_dir=folder
                )
        return folder

    def _create(self, repo_id: str, exist_ok: bool) -> str:
        sdk = "static" if self.kind == "space" else None
        return self.api.create_repo(
            repo_id, private=self._private, repo_type=self.kind, exist_ok=exist_ok, space_sdk=sdk
        ).repo_id

    def commit(
        self,
        files: Mapping[str, Path | bytes],
        message: str,
        *,
        supersedes: Callable[[str], object] = lambda name: False,
        replace: bool = True,
        **options: Any,
    ) -> CommitInfo:
        """Upload all the files or none.

        Args:
            supersedes: Which files of the repository to delete, if they are not among the new ones.
            replace: False refuses to change or delete any file.
        """
        if self.too_open:
            raise PermissionError(
                f"{self.id} exists and is public, so nothing was uploaded; "
                "ask for a public upload (private=False, --public), or choose another name"
            )
        stale = [name for name in self.files if name not in files and supersedes(name)]
        if not replace and (held := stale + [name for name in self.files if name in files]):
            raise FileExistsError(f"{self.id} already holds {held[0]}; pass --force to replace it")
        with _explained(self.id):
            return self.api.create_commit(
                self.id,
                [*map(CommitOperationDelete, stale), *map(CommitOperationAdd, files, files.values())],
                commit_message=message,
                repo_type=self.kind,
                revision=self.revision,
                create_pr=self.create_pr,
                **options,
            )


@contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    """One kind of error for every way in which the client fails. It wraps some of them in `RuntimeError`."""
    try:
        yield
    except (httpx2.HTTPError, ConnectionError, RuntimeError) as error:
        raise OSError(f"the upload to {repo_id} failed, and your files are as they were: {error}") from error
