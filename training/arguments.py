"""The command line of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from transformers import HfArgumentParser, TrainingArguments
from transformers.training_args import OptimizerNames

from ritornello.checkpoints import NAMES, model_source
from ritornello.training.hardware import hardware_defaults
from ritornello.training.recipes import RECIPES
from ritornello.training.run_folder import checkpoint_to_resume, read_progress


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass
class RunArguments:
    """What to train, and on what. Every other flag is one of `TrainingArguments`."""

    model: Literal["tunesformer", "music-transformer"] = field(metadata={"help": "Which network to train."})
    size: Literal["tiny", "small", "paper"] = _option("small", "tiny is for tests; small trains on a CPU.")
    base_model: str | None = _option(None, "Fine-tune a bundled model, a folder or a Hub id, of any size.")
    config_overrides: str = _option("", "Values for the model's config, like n_layer=6,resid_pdrop=0.1.")
    notation: str | None = _option(None, "The Music Transformer's tokens: duration (default) or note-off.")
    placement: str | None = _option(
        None, "Where TunesFormer's codes stand: GP (default), SP, SCP, BCP, SBCP."
    )
    recipe: str = _option("small", "The defaults of the other flags. It follows --size and --base_model.")

    data: str | None = _option(
        None, "A folder, an archive, or a dataset on disk or on the Hub. Default: the tunes of music21."
    )
    column: str | None = _option(None, "The dataset's column of ABC, MIDI bytes or file names.")
    streaming: bool = _option(False, "Tokenize a Hub dataset as it arrives, and keep no copy of it.")
    split_table: str | None = _option(None, "The name of the data's split table, where it has several.")
    validation_share: float = _option(0.03, "The share held out, where the data has no validation split.")
    test_share: float = _option(0.0, "The share held out, where the data has no test split.")
    data_credit: str = _option("", "The data's makers and terms, for the model card.")

    transpose: int = _option(0, "Transpose by up to so many semitones; 0 is off.")
    written_out: float = _option(0.0, "Tunes: the share of draws with the repeats written out.")
    tempo: float = _option(0.0, "MIDI: play up to 1 + this times faster or slower; 0 is off.")
    velocity: int = _option(0, "MIDI: add or take up to so much velocity; 0 is off.")
    repeats: float = _option(0.0, "MIDI: the share of passages that are played twice; 0 is off.")
    windows: Literal["growing", "full", "one-a-piece"] = _option("full", "MIDI: how windows are drawn.")

    resume: bool = _option(False, "Go on with the run in --output_dir, or start it if there is none.")
    overwrite_output_dir: bool = _option(
        False, "Replace a model that is already in --output_dir, or on the Hub."
    )
    muon: bool = field(default=True, init=False)  # from --optim
    keep_best: bool = field(default=True, init=False)  # from --load_best_model_at_end

    @property
    def base_source(self) -> str | None:
        """Where `base_model` is loaded from. The record and the card keep its name."""
        return self.base_model and model_source(self.base_model)


_EVERY_RUN = {
    "eval_strategy": "steps",
    "eval_steps": 0.1,
    "logging_steps": 0.02,
    "save_steps": 200,
    "save_total_limit": 2,
    "load_best_model_at_end": True,
}
_RANGES = {
    "validation_share": (1e-9, 0.99),
    "test_share": (0, 0.99),
    "transpose": (0, 24),
    "written_out": (0, 1),
    "tempo": (0, 1),
    "velocity": (0, 126),
    "repeats": (0, 1),
}


def parse_arguments(argv: Sequence[str] | None) -> tuple[RunArguments, TrainingArguments]:
    parser = HfArgumentParser(
        (RunArguments, TrainingArguments), prog="train.py", allow_abbrev=False, conflict_handler="resolve"
    )
    parser.add_argument("--optim", choices=["muon", *(name.value for name in OptimizerNames)], metavar="NAME")
    parser.add_argument("--recipe", choices=RECIPES, help="Default: by --size and --base_model.")
    chosen = parser.parse_args(argv)
    if chosen.output_dir is None:
        parser.error("the following arguments are required: --output_dir")
    recipe = chosen.recipe or _default_recipe(chosen)
    parser.set_defaults(
        recipe=recipe,
        **_EVERY_RUN | hardware_defaults(chosen.use_cpu, chosen.fp16) | RECIPES[recipe][chosen.model],
    )
    values = vars(parser.parse_args(argv))
    for name, (least, most) in _RANGES.items():
        if not least <= values[name] <= most:
            parser.error(f"--{name} must lie between {least:.0f} and {most}, not {values[name]}")

    run = RunArguments(**{one.name: values.pop(one.name) for one in fields(RunArguments) if one.init})
    run.muon, run.keep_best = values["optim"] == "muon", values["load_best_model_at_end"]
    values.update(optim="adamw_torch" if run.muon else values["optim"], load_best_model_at_end=False)
    if values["greater_is_better"] is None and str(values["metric_for_best_model"]).endswith("nats_per_note"):
        values["greater_is_better"] = False  # only a name that ends in "loss" is taken for a cost
    return run, TrainingArguments(**values)


def _default_recipe(chosen: Any) -> str:
    resumed = checkpoint_to_resume(
        Path(chosen.output_dir).expanduser(), chosen.resume, chosen.resume_from_checkpoint
    )
    if resumed and not read_progress(resumed):  # it names no recipe, and its optimizer is Muon
        return "small"
    return "fine-tune" if chosen.base_model else "paper" if chosen.size == "paper" else "small"


def portable_name(name: str) -> str:
    """A path by its last name, and a name on the Hub as it is."""
    path = Path(name).expanduser()
    return path.resolve().name if path.exists() or path.is_absolute() else name


def _is_namesake(model: str) -> bool:
    """Whether this is another folder with the name of a bundled model."""
    name = portable_name(model)
    return name in NAMES and Path(model_source(model)).resolve() != Path(model_source(name)).resolve()


def portable_command(argv: Sequence[str]) -> list[str]:
    """The arguments as a card may show them: paths by their last name, and no token.

    Resuming and overwriting do not change the model, so their flags are left out too.
    """
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    hidden = ("--hub_token", "--resume_from_checkpoint", "--resume", "--overwrite_output_dir")
    command = []
    for before, word in pairwise(["", *words]):
        flag = (word if word.startswith("--") else before).replace("-", "_").replace("__", "--", 1)
        if flag in hidden:
            continue
        if word.startswith("--"):
            command.append(word)
        elif flag == "--output_dir":
            command.append(Path(word).resolve().name)
        elif flag == "--base_model" and _is_namesake(word):
            command.append(f"./{portable_name(word)}")  # the bare name would be the bundled model
        else:
            is_path = flag in ("--data", "--base_model") or (
                flag != "--data_credit" and Path(word).is_absolute()
            )
            command.append(portable_name(word) if is_path else word)
    return command
