"""A training run, from the command line to a complete Hub folder."""

import json
import math
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import GenerationConfig, PreTrainedModel, TrainingArguments, set_seed

from ritornello.hub_cards import write_model_card
from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from ritornello.tokenization import AbcTokenizer, MidiTokenizer, midi_codec
from ritornello.tokenization.base import MusicTokenizer
from ritornello.training import batches, corpus
from ritornello.training.arguments import RunArguments, parse_arguments, portable_command
from ritornello.training.trainer import MusicTrainer

_MOST_SEMITONES = 3


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    run, args = parse_arguments(argv)
    try:
        train(run, args, portable_command(argv))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


def train(run: RunArguments, args: TrainingArguments, command: Sequence[str] = ()) -> dict[str, Any]:
    """Train, validate and save. Returns the record of the run, which is also saved as `run.json`."""
    output = Path(str(args.output_dir))
    if not (run.overwrite_output_dir or args.resume_from_checkpoint) and (
        (output / "config.json").exists() or any(output.glob("checkpoint-*"))
    ):
        raise FileExistsError(
            f"{output} already holds a model; pass --resume_from_checkpoint or --overwrite_output_dir"
        )
    set_seed(args.seed)
    model, tokenizer = _new_model(run)
    folders = [Path(run.data)] if run.data else corpus.music21_folders()
    splits, report = corpus.load_corpus(folders, tokenizer, run.validation_share, args.seed)
    if args.should_save:
        output.mkdir(parents=True, exist_ok=True)
        (output / "corpus_report.txt").write_text(str(report), encoding="utf-8", errors="backslashreplace")
        print(report.summary() + f"\nEach is named in {output / 'corpus_report.txt'}" * bool(report.problems))
    if not len(splits["train"]) or not len(splits["validation"]):
        raise ValueError(
            f"{folders[0]}: training needs at least two different pieces, one of them to validate on"
        )

    context = model.config.max_position_embeddings
    trainer = MusicTrainer(
        muon=run.muon,
        model=model,
        args=args,
        processing_class=tokenizer,
        train_dataset=_training_examples(splits["train"], context, run, args),
        eval_dataset=batches.consecutive_windows(splits["validation"], context),
    )
    trainer.train(resume_from_checkpoint=args.resume_from_checkpoint)
    logged = [
        entry
        for entry in trainer.state.log_history
        if entry["step"] == args.max_steps and "eval_loss" in entry
    ]
    scores = logged[-1] if logged and not args.load_best_model_at_end else trainer.evaluate()
    trainer.save_model()

    record = {
        "model": run.model,
        "size": run.size,
        "parameters": model.num_parameters(),
        "context": context,
        "tokens": run.placement if run.model == "tunesformer" else run.notation,
        "command": list(command),
        "steps": trainer.state.global_step,
        "data": {
            "name": folders[0].resolve().name if run.data else "music21's tunebooks",
            "credit": run.data_credit or ("" if run.data else corpus.MUSIC21_CREDIT),
            "read": report.read,
            "left_out": dict(report.causes),
            "sequences": {split: len(pieces) for split, pieces in splits.items()},
        },
        "validation": {
            "loss": float(scores["eval_loss"]),
            "accuracy": float(scores["eval_accuracy"]),
            "nats_per_note": float(
                scores["eval_loss"] * scores["eval_tokens"] / sum(splits["validation"]["notes"])
            ),
        },
    }
    if args.should_save:
        (output / "run.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        write_model_card(output, record)
        print("Validation loss {loss:.3f}, accuracy {accuracy:.3f}".format(**record["validation"]))
    return record


def _new_model(run: RunArguments) -> tuple[PreTrainedModel, MusicTokenizer]:
    tokenizer: MusicTokenizer
    model: Any
    if run.model == "tunesformer":
        tokenizer = AbcTokenizer(run.placement)
        model = TunesFormerForCausalLM(TunesFormerConfig.from_size(run.size))
        if run.size != "paper":
            model.start_positions_as_sinusoids()
        sampling = {"top_p": 0.9, "max_length": model.config.max_position_embeddings}
    else:
        tokenizer = MidiTokenizer(run.notation)
        model = MusicTransformerForCausalLM(
            MusicTransformerConfig.from_size(run.size, vocab_size=len(tokenizer))
        )
        sampling = {"top_p": 0.95, "max_length": 2048}
    model.loss_type = "ForCausalLM"
    model.generation_config = GenerationConfig(
        do_sample=True,
        top_k=0,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
        **sampling,
    )
    return model, tokenizer


def _training_examples(pieces: Dataset, context: int, run: RunArguments, args: TrainingArguments) -> Any:
    """Also turns what `args` counts in epochs into steps."""
    seed = args.seed if args.data_seed is None else args.data_seed
    per_step = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
    examples: batches.WholePieces | batches.RandomWindows
    if run.model == "tunesformer":
        examples = batches.WholePieces(pieces, context, seed, args.train_batch_size)
    else:
        augment = partial(_transpose, notation=run.notation)
        examples = batches.RandomWindows(pieces, context, seed, augment, grow=run.size != "paper")
    if args.max_steps <= 0:
        args.max_steps = math.ceil(args.num_train_epochs * math.ceil(examples.per_epoch / per_step))
    for event in ("eval", "save", "logging"):  # to `Trainer`, the whole run is one epoch
        strategy = getattr(args, f"{event}_strategy")
        if strategy == "epoch":
            setattr(args, f"{event}_strategy", type(strategy)("steps"))
            setattr(args, f"{event}_steps", math.ceil(examples.per_epoch / per_step))
    examples.size = args.max_steps * per_step
    return examples


def _transpose(ids: np.ndarray, random: np.random.Generator, notation: str) -> np.ndarray:
    return midi_codec.transpose(ids, int(random.integers(-_MOST_SEMITONES, _MOST_SEMITONES + 1)), notation)
