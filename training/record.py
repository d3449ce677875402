"""What a run says of itself: the settings that a resume must keep, and the content of `run.json`."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from ritornello.tokenization.base import MusicTokenizer
from ritornello.training import run_folder
from ritornello.training.arguments import RunArguments, portable_name
from ritornello.training.corpus import Corpus
from ritornello.training.hardware import describe_hardware
from ritornello.training.sources import MUSIC21_CREDIT
from ritornello.training.trainer import MusicTrainer

_AUGMENTATION = {
    "tunesformer": ("transpose", "written_out"),
    "music-transformer": ("transpose", "tempo", "velocity", "repeats"),
}
_UNRECORDED = (
    " The first {:,} steps had another split, so the held-out scores may flatter. "
    "Their time and tokens are not counted."
)
_OF_AN_EARLIER_RUN = "steps best_step seconds cpu_seconds hardware processes versions command"
_RUN_SETTINGS = "model size config_overrides validation_share test_share windows"
_TRAINER_SETTINGS = (
    "max_steps seed data_seed learning_rate lr_scheduler_type lr_scheduler_kwargs warmup_steps optim_args "
    "weight_decay adam_beta1 adam_beta2 adam_epsilon max_grad_norm label_smoothing_factor neftune_noise_alpha "
    "metric_for_best_model greater_is_better"
)


def examples_per_step(args: TrainingArguments) -> int:
    return args.train_batch_size * args.gradient_accumulation_steps * args.world_size


def settings(
    run: RunArguments, args: TrainingArguments, tokenizer: MusicTokenizer, corpus: Corpus
) -> dict[str, Any]:
    """All that decides the weights, but for the hardware: a run may go on with other devices or precision."""
    ours, theirs = asdict(run), args.to_dict()
    tokens = "placement" if corpus.tunes else "notation"
    return {
        **{name: ours[name] for name in (*_RUN_SETTINGS.split(), *_AUGMENTATION[run.model])},
        **{name: theirs[name] for name in _TRAINER_SETTINGS.split()},
        tokens: getattr(tokenizer, tokens),
        "base_model": run.base_model and portable_name(run.base_model),
        "optim": "muon" if run.muon else theirs["optim"],
        "load_best_model_at_end": run.keep_best,
        "batch": examples_per_step(args),
        "data": corpus.digest(),
    }


def check_settings(place: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    """Refuse to go on with a run whose data or settings were others."""
    before = {"repeats": 0.0} | before if before else {}  # a run that does not name them had none
    changed = [name for name in before if before[name] != now.get(name, before[name])]
    causes = [
        "the pieces or their split differ"
        if name == "data"
        else f"{name} was {before[name]} and is {now[name]}"
        for name in changed
    ]
    if causes:
        raise ValueError(
            f"cannot resume {place}: {'; '.join(causes)}. To start from its weights, pass it as --base_model "
            "with another --output_dir"
        )


def earlier_runs(base: str | None) -> list[dict[str, Any]]:
    """The runs that made the model in a folder, first to last, as far as it records them."""
    last = run_folder.read_json(Path(base, run_folder.RECORD)) if base else {}
    if not all(name in last for name in ("format", "steps", "command")):  # it is another program's
        return []
    kept = {name: last[name] for name in _OF_AN_EARLIER_RUN.split() if name in last}
    return [*last.get("earlier_runs", ()), kept]


def describe_run(run: RunArguments, corpus: Corpus, trainer: MusicTrainer) -> dict[str, Any]:
    """The record, less the command and the scores."""
    args, model, progress = trainer.args, trainer.model, trainer.progress
    chosen, earlier = progress["settings"], progress.get("unrecorded_steps", 0)
    recipe = {
        "name": run.recipe,
        "optimizer": chosen["optim"],
        "learning_rate": args.learning_rate,
        "schedule": chosen["lr_scheduler_type"],
        "warmup_steps": args.get_warmup_steps(args.max_steps),
        "weight_decay": args.weight_decay,
        "batch": chosen["batch"],
        "precision": {"bf16": "bfloat16", "fp16": "float16"}.get(args.mixed_precision, "float32"),
        "seed": args.seed,
        "augmentation": ", ".join(
            f"{name} {chosen[name]}" for name in _AUGMENTATION[run.model] if chosen[name]
        )
        or "none",
        "tokens_seen": progress["tokens"],
    }
    return {
        "format": 2,
        "model": run.model,
        "size": _size(run, model.config),
        "parameters": model.num_parameters(),
        "context": model.config.max_position_embeddings,
        "tokens": chosen["placement" if corpus.tunes else "notation"],
        "steps": trainer.state.global_step,
        "data": {
            "name": portable_name(run.data) if run.data else "music21's tunebooks",
            "credit": run.data_credit or ("" if run.data else MUSIC21_CREDIT),
            "read": corpus.report.read,
            "left_out": dict(corpus.report.causes),
            "sequences": {split: len(pieces) for split, pieces in corpus.splits.items()},
            "split": corpus.method + _UNRECORDED.format(earlier) * bool(earlier),
        },
        "recipe": recipe | ({"base_model": chosen["base_model"]} if run.base_model else {}),
        "hardware": describe_hardware(args),
        "processes": args.world_size,
        **{name: round(progress[name], 1) for name in ("seconds", "cpu_seconds") if name in progress},
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("ritornello", "torch", "transformers", "accelerate", "datasets")},
        "settings": chosen,
        "earlier_runs": progress.get("earlier_runs", []),
    }


def _size(run: RunArguments, config: Any) -> str:
    """The name of the size that has this shape, which `--base_model` or `--config_overrides` may have set."""

    def shape(one: Any) -> tuple[int, int]:
        return one.num_hidden_layers, one.hidden_size

    return next(
        (size for size in (run.size, *config.sizes) if shape(config.from_size(size)) == shape(config)),
        "custom",
    )
