"""A run's output folder, in which nothing has its final name until it is whole."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

RECORD = "run.json"
PROGRESS = "progress.json"
STAGING = ".saving"
STATE = "trainer_state.json"  # the last file that `Trainer` writes


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing or was cut short."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_progress(checkpoint: Path) -> dict[str, Any]:
    """The `settings` of a checkpoint's run, and its `seconds` and `tokens` so far."""
    return read_json(checkpoint / PROGRESS)


def read_state(checkpoint: Path) -> dict[str, Any]:
    return read_json(checkpoint / STATE)


def checkpoints(output: Path) -> dict[int, Path]:
    """The checkpoints by step, in order."""
    found = (path for path in output.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name))
    return dict(sorted((int(path.name.split("-")[1]), path) for path in found))


def checkpoint_to_resume(output: Path, resume: bool, named: str | None) -> Path | None:
    """With `resume`, the folder's last whole checkpoint; failing that, the one that is named."""
    for path in reversed(checkpoints(output).values() if resume else []):
        if read_state(path):
            return path
    return Path(named).expanduser() if named else None


def move_in(staged: Path, output: Path) -> None:
    """Give a finished file or folder its name in one step, once it is on the disk."""
    for path in (staged, *staged.rglob("*")):
        if path.is_file():
            with open(path, "rb+") as file:
                os.fsync(file.fileno())
    if (output / staged.name).is_dir():
        discard(output / staged.name)
    os.replace(staged, output / staged.name)


def discard(checkpoint: Path) -> None:
    """It loses its name first, so that no half of it is ever taken for the whole."""
    leaving = checkpoint.parent / STAGING / "discarded"
    leaving.parent.mkdir(exist_ok=True)
    checkpoint.rename(leaving)
    shutil.rmtree(leaving)


@contextmanager
def claim(output: Path) -> Iterator[None]:
    """Keep other runs out of the folder, and clear what a killed one left unfinished."""
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"another run is writing to {output}") from None
    with lock:
        shutil.rmtree(output / STAGING, ignore_errors=True)
        yield
        shutil.rmtree(output / STAGING, ignore_errors=True)
    (output / ".lock").unlink(missing_ok=True)
