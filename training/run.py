"""A training run, from the command line to a complete Hub folder."""

import copy
import math
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from ritornello import hub_cards
from ritornello.training import batches, models, record, run_folder
from ritornello.training.arguments import RunArguments, parse_arguments, portable_command
from ritornello.training.augmentation import vary_performance, vary_tune
from ritornello.training.corpus import Corpus, load_corpus
from ritornello.training.trainer import MusicTrainer
from ritornello.training.upload import upload


def main(argv: Sequence[str] | None = None) -> dict[str, Any]:
    """Run a command line. Returns the record of the run, or exits with the cause."""
    argv = sys.argv[1:] if argv is None else argv
    try:
        return train(*parse_arguments(argv), argv)
    except (ValueError, OSError, FloatingPointError) as error:
        sys.exit(f"error: {error}")


def train(run: RunArguments, args: TrainingArguments, command: Sequence[str] = ()) -> dict[str, Any]:
    """Train, validate, save and perhaps publish. Returns the record of the run, which is also its `run.json`.

    Args:
        command: The flags from which the arguments were parsed, for the card.
    """
    output = Path(str(args.output_dir))
    finished = _train(run, _trainer_arguments(args), output, portable_command(command))
    if args.push_to_hub and args.process_index == 0:
        upload(output, args, run.overwrite_output_dir)
    return finished


def corpus_of(run: RunArguments, args: TrainingArguments, tokenizer: Any = None) -> Corpus:
    """The corpus as a run with these arguments splits it."""
    return load_corpus(
        run.data,
        models.make_tokenizer(run, run.base_source) if tokenizer is None else tokenizer,
        run.validation_share,
        _data_seed(args),
        test_share=run.test_share,
        column=run.column,
        streaming=run.streaming,
        split_table=run.split_table,
    )


def _data_seed(args: TrainingArguments) -> int:
    return args.seed if args.data_seed is None else args.data_seed


def _trainer_arguments(args: TrainingArguments) -> TrainingArguments:
    args = copy.copy(args)
    # The examples come in their final order, and are rows rather than dicts of columns.
    args.train_sampling_strategy, args.remove_unused_columns = "sequential", False
    args.use_cache = True  # `Trainer` saves this in the config
    args.push_to_hub, args.hub_token = False, None  # it would also save the token, in every checkpoint
    args.load_best_model_at_end = False  # `MusicTrainer` does that
    if args.metric_for_best_model is None:
        args.metric_for_best_model, args.greater_is_better = "loss", False
    if args.ddp_find_unused_parameters is None:
        args.ddp_find_unused_parameters = False
    return args


def _train(
    run: RunArguments, args: TrainingArguments, output: Path, command: Sequence[str]
) -> dict[str, Any]:
    seen = run_folder.contents(output)
    finished = run_folder.read_json(output / run_folder.RECORD) if run.resume else {}
    checkpoint = run_folder.checkpoint_to_resume(output, run.resume, args.resume_from_checkpoint)
    if not finished:
        run_folder.check_start(output, checkpoint, run.base_source, run.overwrite_output_dir)
    source = str(checkpoint) if checkpoint else run.base_source
    tokenizer = models.make_tokenizer(run, source)
    set_seed(args.seed)
    model = models.starting_model(run, tokenizer, source)
    model.loss_type, context = "ForCausalLM", model.config.max_position_embeddings
    with args.main_process_first():
        corpus = corpus_of(run, args, tokenizer)
    _check_corpus(corpus, run.data or "music21")

    progress: dict[str, Any] = (
        run_folder.read_progress(checkpoint)
        if checkpoint
        else {"cpu_seconds": 0.0, "earlier_runs": record.earlier_runs(source)}
    )
    if checkpoint and not progress:  # it records no settings but the length of its run
        state = run_folder.read_state(checkpoint)
        progress = {"unrecorded_steps": state["global_step"]}
        args.max_steps = args.max_steps if args.max_steps > 0 else state["max_steps"]
    examples = _training_examples(corpus, tokenizer, context, run, args)
    settings = record.settings(run, args, tokenizer, corpus)
    record.check_settings(checkpoint or output, (finished or progress).get("settings", {}), settings)
    if finished:
        print(f"{output} is already finished")
        return finished

    args.distributed_state.wait_for_everyone()  # every process has seen the folder as it was
    with run_folder.claim(output, seen) if args.should_save else nullcontext():
        if args.should_save:
            run_folder.clear_for(output, checkpoint)
            _write_report(output, corpus)
        args.distributed_state.wait_for_everyone()
        trainer = MusicTrainer(
            muon=run.muon,
            keep_best=run.keep_best,
            progress={"seconds": 0.0, "tokens": 0} | progress | {"settings": settings},
            model=model,
            args=args,
            processing_class=tokenizer,
            train_dataset=examples,
            eval_dataset=batches.ConsecutiveWindows(corpus.splits["validation"], context),
        )
        step = trainer.fit(checkpoint)
        scores = trainer.scores(step, batches.ConsecutiveWindows(corpus.splits["test"], context))
        finished = (
            record.describe_run(run, corpus, trainer) | {"command": list(command), "best_step": step} | scores
        )
        _save(trainer, output, finished)
    return finished


def _check_corpus(corpus: Corpus, name: str) -> None:
    empty = [split for split in ("train", "validation") if not len(corpus.splits[split])]
    if empty:
        hint = "No music files were found. For a dataset, name its --column."
        lines = str(corpus.report).strip().splitlines()
        raise ValueError(
            f"{name}: the {empty[0]} split is empty: training needs at least two unrelated pieces, "
            "one of them to validate on\n"
            + "\n".join(lines[:30] if corpus.report.read or corpus.report.problems else [hint])
        )


def _write_report(output: Path, corpus: Corpus) -> None:
    report, place = corpus.report, output / "corpus_report.txt"
    place.write_text(str(report), encoding="utf-8", errors="backslashreplace")
    print(report.summary() + f"\nEach is named in {place}" * bool(report.problems))


def _save(trainer: MusicTrainer, output: Path, finished: dict[str, Any]) -> None:
    """The record comes last, since it marks the run as finished."""
    staged = output / run_folder.STAGING / "model"
    trainer.save_model(str(staged))
    if trainer.args.should_save:
        (staged / "training_args.bin").unlink()  # a pickle, with the paths of this machine
        for path in list(staged.iterdir()):
            run_folder.move_in(path, output)
        hub_cards.write_model_card(output, finished)
        run_folder.write_json(staged / run_folder.RECORD, finished)
        run_folder.move_in(staged / run_folder.RECORD, output)
        if trainer.args.save_strategy == "no":
            for path in run_folder.checkpoints(output).values():
                run_folder.discard(path)
        scores = "loss {loss:.3f}, accuracy {accuracy:.3f}".format(**finished["validation"])
        print(f"Validation {scores}, with the weights of step {finished['best_step']}")
    trainer.accelerator.wait_for_everyone()


def _training_examples(
    corpus: Corpus, tokenizer: Any, context: int, run: RunArguments, args: TrainingArguments
) -> batches.Examples:
    """Also turns what `args` counts in epochs into steps."""
    pieces, seed, per_step = corpus.splits["train"], _data_seed(args), record.examples_per_step(args)
    examples: batches.Examples
    if corpus.tunes:
        vary: Any = partial(vary_tune, tokenizer=tokenizer, transpose=run.transpose)
        examples = batches.WholeTunes(pieces, context, seed, vary, run.written_out, per_step)
    else:
        vary = partial(
            vary_performance,
            transpose=run.transpose,
            tempo=run.tempo,
            velocity=run.velocity,
            repeats=run.repeats,
        )
        examples = batches.RandomWindows(pieces, context, seed, tokenizer, vary, run.windows)
    per_epoch = math.ceil(examples.per_epoch / per_step)
    if args.max_steps <= 0:
        args.max_steps = math.ceil(args.num_train_epochs * per_epoch)
    for event in ("eval", "save", "logging"):  # to `Trainer`, the whole run is one epoch
        strategy = getattr(args, f"{event}_strategy")
        if strategy == "epoch":
            setattr(args, f"{event}_strategy", type(strategy)("steps"))
            setattr(args, f"{event}_steps", per_epoch)
        elif 0 < (share := getattr(args, f"{event}_steps") or 0) < 1:  # or a resume warns that it differs
            setattr(args, f"{event}_steps", math.ceil(args.max_steps * share))
    examples.size = args.max_steps * per_step
    return examples
