"""An experiment's folder, which keeps each finished step so that a later call can go on from there."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from transformers import pipeline

from ritornello.evaluation.markup import Table, format_json, format_tables
from ritornello.training import run_folder
from ritornello.training.arguments import parse_arguments, portable_command
from ritornello.training.corpus import Corpus
from ritornello.training.run import corpus_of, train

_SETTINGS = "settings.json"
_OURS = ("--data", "--model", "--notation", "--output_dir", "--placement", "--base_model", "--push_to_hub")


class Folder:
    """Holds `models/`, `steps/`, and at the end `results.json`, `results.md` and the plots.

    Args:
        flags: Flags of `train.py` for every model.
        settings: All else that the results depend on. A folder that was begun with others is refused.
    """

    def __init__(self, path: str | Path, flags: Sequence[str], **settings: Any) -> None:
        self.path, self.flags = Path(path).expanduser(), list(flags)
        for flag in flags:
            if "--" + flag.partition("=")[0][2:].replace("-", "_") in _OURS:
                raise ValueError(f"{flag} cannot be passed on to the training runs of an experiment")
        self.settings = settings | {"flags": portable_command(flags)}
        before = run_folder.read_json(self.path / _SETTINGS)
        if not before and self.path.exists() and any(one.name != _SETTINGS for one in self.path.iterdir()):
            raise FileExistsError(f"{self.path} holds something other than this experiment")
        is_begun = any((self.path / "steps").glob("*.json"))
        for name in sorted({*before, *self.settings} if is_begun else ()):
            if before.get(name) != self.settings.get(name):
                raise ValueError(
                    f"{self.path} was begun with {name} {before.get(name)}, not {self.settings.get(name)}; "
                    "choose another folder"
                )
        if not is_begun:
            self.path.mkdir(parents=True, exist_ok=True)
            run_folder.write_json(self.path / _SETTINGS, self.settings)

    def once(self, name: str, work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        """The result of a step, from the folder if it is there. A file that was cut short is made again."""
        path = self.path / "steps" / f"{name}.json"
        if not run_folder.read_json(path):
            print(name, file=sys.stderr, flush=True)
            path.parent.mkdir(exist_ok=True)
            path.write_text(format_json(work(*arguments)), encoding="utf-8")
        return run_folder.read_json(path)

    def _arguments(self, name: str, flags: Sequence[str]) -> list[str]:
        return [*flags, "--output_dir", str(self.path / "models" / name), "--resume", *self.flags]

    def corpus(self, name: str, flags: Sequence[str]) -> Corpus:
        return corpus_of(*parse_arguments(self._arguments(name, flags)))

    def train(self, name: str, flags: Sequence[str]) -> dict[str, Any]:
        """Train a model, or go on with it, and return its record. A finished one has its data checked."""
        argv = self._arguments(name, flags)
        with redirect_stdout(sys.stderr):
            return train(*parse_arguments(argv), portable_command(argv))

    def pipeline(self, name: str) -> Any:
        return pipeline("music-generation", model=str(self.path / "models" / name))

    def finish(self, results: dict[str, Any], tables: Iterable[Table]) -> dict[str, Any]:
        results = {"settings": self.settings} | results
        (self.path / "results.json").write_text(format_json(results), encoding="utf-8")
        (self.path / "results.md").write_text(format_tables(tables, "markdown"), encoding="utf-8")
        return results


def summary(record: dict[str, Any]) -> dict[str, Any]:
    """What a table needs of a run's record."""
    kept = ("parameters", "steps", "best_step", "seconds", "cpu_seconds", "hardware", "validation", "test")
    return {name: record.get(name) for name in kept} | {"tokens_seen": record["recipe"]["tokens_seen"]}
