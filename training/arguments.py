"""The command line of a training run, and the defaults of each model and size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import torch
from transformers import HfArgumentParser, TrainingArguments


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass
class RunArguments:
    """What to train, and on what. Every other flag is one of `TrainingArguments`."""

    model: Literal["tunesformer", "music-transformer"] = field(metadata={"help": "Which network to train."})
    size: Literal["tiny", "small", "paper"] = _option("small", "tiny is for tests; small trains on a CPU.")
    data: str | None = _option(
        None, "A folder of MIDI, ABC or scores. Default: the tunes that music21 installs."
    )
    notation: Literal["duration", "note-off"] = _option("duration", "The Music Transformer's tokens.")
    placement: Literal["GP", "SP", "SCP", "BCP", "SBCP"] = _option("GP", "Where TunesFormer's codes stand.")
    validation_share: float = _option(0.03, "The share held out, where the folder has no splits.csv.")
    data_credit: str = _option("", "The data's makers and terms, for the model card.")
    overwrite_output_dir: bool = _option(False, "Replace a model that is already in --output_dir.")
    muon: bool = field(default=True, init=False)  # unless --optim is given


_EVERY_RUN = {
    "eval_strategy": "steps",
    "eval_steps": 0.1,
    "logging_steps": 0.02,
    "save_steps": 200,
    "save_total_limit": 2,
    "dataloader_pin_memory": torch.cuda.is_available(),
}
_SHORT_RUN = {"learning_rate": 3e-3, "warmup_steps": 0.02, "weight_decay": 0.05, "adam_beta2": 0.98}
_PAPER_RUN = {"learning_rate": 1e-3, "warmup_steps": 0.02, "weight_decay": 0.01}
_BATCH_SIZES = {"tunesformer": 8, "music-transformer": 4}


def parse_arguments(argv: Sequence[str] | None) -> tuple[RunArguments, TrainingArguments]:
    parser = HfArgumentParser((RunArguments, TrainingArguments), prog="train.py", allow_abbrev=False)
    chosen, _ = parser.parse_known_args(argv)
    parser.set_defaults(
        **_EVERY_RUN,
        **(_PAPER_RUN if chosen.size == "paper" else _SHORT_RUN),
        per_device_train_batch_size=_BATCH_SIZES[chosen.model],
    )
    parser.set_defaults(optim=None)
    chosen, _ = parser.parse_known_args(argv)
    parser.set_defaults(optim="adamw_torch")
    if chosen.load_best_model_at_end:  # the best model must be one that was saved
        parser.set_defaults(save_strategy=chosen.eval_strategy, save_steps=chosen.eval_steps)
    if chosen.output_dir is None:
        parser.error("the following arguments are required: --output_dir")
    run, training = parser.parse_args_into_dataclasses(argv, look_for_args_file=False)
    if not 0 < run.validation_share < 1:
        parser.error(f"--validation_share must lie between 0 and 1, not {run.validation_share}")
    # The examples come in their final order, and are rows rather than dicts of columns.
    training.train_sampling_strategy, training.remove_unused_columns = "sequential", False
    training.use_cache = True  # `Trainer` saves this in the config
    run.muon = chosen.optim is None
    return run, training


def portable_command(argv: Sequence[str]) -> list[str]:
    """The arguments as a card may show them: folders by their last name, and no token or credit."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    hidden = ("--hub_token", "--data_credit", "--resume_from_checkpoint")
    command = []
    for before, word in pairwise(["", *words]):
        flag = (word if word.startswith("--") else before).replace("-", "_").replace("__", "--", 1)
        if flag not in hidden:
            command.append(
                Path(word).resolve().name if word != flag and flag in ("--data", "--output_dir") else word
            )
    return command
