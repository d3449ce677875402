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
    """The `settings` of a checkpoint's run, and its `seconds`, `tokens` and perhaps `cpu_seconds` so far."""
    return read_json(checkpoint / PROGRESS)


def read_state(checkpoint: Path) -> dict[str, Any]:
    return read_json(checkpoint / STATE)


def checkpoints(output: Path) -> dict[int, Path]:
    """The checkpoints by step, in order."""
    found = (path for path in output.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name))
    return dict(sorted((int(path.name.split("-")[1]), path) for path in found))


def checkpoint_to_resume(output: Path, resume: bool, named: str | None) -> Path | None:
    """With `resume`, the folder's last whole checkpoint; failing that, the one that is named."""
    for path in reversed(checkpoints(output).values()) if resume else ():
        if read_state(path):
            return path
    return Path(named).expanduser() if named else None


def contents(output: Path) -> list[Path]:
    """The signs of a model: checkpoints, a config and a record."""
    files = (output / "config.json", output / RECORD)
    return [*checkpoints(output).values(), *filter(Path.exists, files)]


def _is_own(checkpoint: Path | None, output: Path) -> bool:
    return checkpoint is not None and checkpoint.resolve().parent == output.resolve()


def check_start(output: Path, checkpoint: Path | None, base_model: str | None, overwrite: bool) -> None:
    """Refuse a checkpoint that cannot be resumed, and a folder in which a model would be lost."""
    if checkpoint and not read_state(checkpoint):
        raise FileNotFoundError(f"{checkpoint} is not a whole checkpoint")
    if checkpoint and not (checkpoint / "scheduler.pt").is_file():
        raise FileNotFoundError(f"{checkpoint} holds weights only; pass it as --base_model")
    if (
        base_model
        and Path(base_model).exists()
        and Path(base_model).resolve().is_relative_to(output.resolve())
    ):
        raise FileExistsError(f"--base_model lies in {output}; choose another --output_dir")
    if overwrite or _is_own(checkpoint, output):
        return
    if contents(output):
        flags = "--resume or --overwrite_output_dir" if checkpoints(output) else "--overwrite_output_dir"
        raise FileExistsError(f"{output} already holds a model; pass {flags}")
    for path in (output / "model.safetensors", output / "README.md"):
        if path.exists():
            raise FileExistsError(
                f"{path} would be replaced; pass another --output_dir, or --overwrite_output_dir"
            )


def clear_for(output: Path, checkpoint: Path | None) -> None:
    """Remove what would be mistaken for part of a run from here, and fetch that run's best checkpoint.

    An earlier model stays until the new one is ready.
    """
    (output / RECORD).unlink(missing_ok=True)
    state, own = read_state(checkpoint) if checkpoint else {}, _is_own(checkpoint, output)
    for step, path in reversed(checkpoints(output).items()):
        if not own or step > state["global_step"]:
            discard(path)
    if checkpoint and not own:
        best = checkpoint.resolve().parent / f"checkpoint-{state.get('best_global_step')}"
        if best.is_dir():
            move_in(shutil.copytree(best, output / STAGING / best.name), output)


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
def claim(output: Path, seen: list[Path]) -> Iterator[None]:
    """Keep other runs out of the folder, whose `contents` must be as `seen`. Clears what a killed one left."""
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"another run is writing to {output}") from None
    with lock:
        if contents(output) != seen:
            raise FileExistsError(f"another run has just written to {output}")
        shutil.rmtree(output / STAGING, ignore_errors=True)
        yield
        shutil.rmtree(output / STAGING, ignore_errors=True)
    (output / ".lock").unlink(missing_ok=True)
