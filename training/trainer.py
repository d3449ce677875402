"""`Trainer`, with our optimizer, scores that weigh every token equally, and checkpoints that are whole or absent."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, EvalPrediction, Trainer

from ritornello.modeling.relative_attention import relative_attention
from ritornello.training import run_folder
from ritornello.training.batches import ConsecutiveWindows, collate
from ritornello.training.hardware import reuse_freed_memory
from ritornello.training.optimizer import Muon

_DIVERGED = 10
"""A loss of this many times that of a blind guess has diverged."""


def _clocks() -> np.ndarray:
    """Seconds on the wall, and those of the CPU in all threads of this process."""
    return np.array([time.monotonic(), time.process_time()])


def _causal_blocks(
    module: Any, *inputs: torch.Tensor, scaling: float, dropout: float = 0.0, **kwargs: Any
) -> tuple[torch.Tensor, None]:
    query, key, value = (states.contiguous() for states in inputs[:3])
    query, distances = query * (scaling * query.shape[-1] ** 0.5), key.new_zeros(key.shape[2:])
    return relative_attention(query, key, value, distances, None, dropout).transpose(1, 2), None


def attend_in_blocks(gpt2: Any) -> None:
    """For rows that are padded on the right. On a CPU, torch's own attention gains nothing from bfloat16."""
    AttentionInterface.register("causal_blocks", _causal_blocks)
    gpt2.set_attn_implementation("causal_blocks")


class MusicTrainer(Trainer):
    """Trains on `batches.Examples`, and scores `batches.ConsecutiveWindows`.

    Args:
        keep_best: End with the weights that validated best, not with the last ones.
        progress: The run's `settings`, and its `seconds` and `tokens` so far. Each checkpoint holds them.
            `cpu_seconds` is counted too if it is there: a sum that lacked the first steps would mislead.
    """

    optimizer: torch.optim.Optimizer | None

    def __init__(self, *, muon: bool, keep_best: bool, progress: dict[str, Any], **kwargs: Any) -> None:
        context = kwargs["model"].config.max_position_embeddings
        super().__init__(data_collator=partial(collate, context=context), **kwargs)
        self.muon, self.keep_best, self.progress = muon, keep_best, progress
        self.output = Path(self.args.output_dir)
        self._staging = False
        self._tokens = torch.zeros((), dtype=torch.long, device=self.args.device)
        self._clocks = _clocks()
        if (
            self.args.bf16
            and self.args.device.type == "cpu"
            and self.model.config.model_type == "tunesformer"
        ):
            attend_in_blocks(self.model)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.muon and self.optimizer is None:
            if self.is_fsdp_enabled and not self.accelerator.is_fsdp2:
                raise ValueError("Muon needs whole matrices: use FSDP version 2, or --optim adamw_torch")
            args = self.args
            betas = args.adam_beta1, args.adam_beta2
            self.optimizer = Muon(
                self.model,
                args.learning_rate,
                args.weight_decay,
                args.bf16,
                betas=betas,
                eps=args.adam_epsilon,
            )
        return super().create_optimizer(model)

    def _init_training_state(self, max_steps: int, *args: Any) -> tuple[int, int]:
        position = super()._init_training_state(max_steps, *args)
        self.state.compute_steps(self.args, max_steps)  # a resumed run may log and save at another pace
        if self.state.best_global_step not in run_folder.checkpoints(self.output):
            self.state.best_global_step = self.state.best_metric = None
        return position

    def training_step(self, model: Any, inputs: dict[str, torch.Tensor], *args: Any) -> torch.Tensor:
        self._tokens += (inputs["labels"][:, 1:] >= 0).sum()
        loss = super().training_step(model, inputs, *args)
        # This is the batch's share of the step's loss, so it errs on the low side.
        if not loss < _DIVERGED * math.log(self.model.config.vocab_size):
            raise self._diverged("loss", loss)
        return loss

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Any:
        norm = super()._get_grad_norm(model, grad_norm)
        if self.accelerator.scaler is None and not math.isfinite(norm):  # float16's scaler skips such steps
            raise self._diverged("gradient", norm)
        return norm

    def _diverged(self, what: str, value: Any) -> FloatingPointError:
        return FloatingPointError(
            f"training diverged: the {what} is {float(value):.3g} at step {self.state.global_step + 1}; "
            f"try a lower --learning_rate than {self.args.learning_rate:g}, or more --warmup_steps"
        )

    def evaluate(self, eval_dataset: ConsecutiveWindows | None = None, **kwargs: Any) -> dict[str, float]:
        windows = self.eval_dataset if eval_dataset is None else eval_dataset
        self.compute_metrics = partial(self._scores, notes=windows.notes)
        return super().evaluate(eval_dataset, **kwargs)

    @torch.no_grad()
    def prediction_step(
        self, model: Any, inputs: dict[str, torch.Tensor], *args: Any, **kwargs: Any
    ) -> tuple[None, torch.Tensor, torch.Tensor]:
        """Sums for each row in place of its logits. `Trainer`'s own loss would be a mean of batch means."""
        inputs = self._prepare_inputs(inputs)
        logits = model(input_ids=inputs["input_ids"], use_cache=False).logits[:, :-1].float()
        labels = inputs["labels"][:, 1:]
        nats = torch.nn.functional.cross_entropy(logits.mT, labels, reduction="none").sum(1)
        right = (logits.argmax(-1) == labels).sum(1)
        return None, torch.stack((nats, right), dim=1), (labels >= 0).sum(1)

    def _scores(self, sums: EvalPrediction, notes: int) -> dict[str, float]:
        nats, right = sums.predictions.sum(0, dtype=float)
        tokens = sums.label_ids.sum()
        if not nats / tokens < _DIVERGED * math.log(self.model.config.vocab_size):
            raise self._diverged("held-out loss", nats / tokens)
        return {"loss": nats / tokens, "accuracy": right / tokens, "nats_per_note": nats / notes}

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        """The best model is always saved, whatever the pace of saving."""
        best = super()._determine_best_metric(metrics, trial)
        if best:
            self.state.best_global_step = self.state.global_step
            self.control.should_save |= self.keep_best
        return best

    def _get_output_dir(self, trial: Any) -> str:
        return str(self.output / run_folder.STAGING if self._staging else self.output)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        self._staging = True
        super()._save_checkpoint(model, trial)
        self._staging = False
        self.state.best_model_checkpoint = None  # it names the staging folder
        self._update_progress()
        self.accelerator.wait_for_everyone()
        if self.args.should_save:
            staged = self.output / run_folder.STAGING / f"checkpoint-{self.state.global_step}"
            self.state.save_to_json(staged / run_folder.STATE)
            run_folder.write_json(staged / run_folder.PROGRESS, self.progress)
            run_folder.move_in(staged, self.output)
            self._rotate()
        self.accelerator.wait_for_everyone()

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """A tied weight is saved once, so its other name is not missing."""
        missing = [key for key in load_result.missing_keys if key not in self.model.all_tied_weights_keys]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))

    def _update_progress(self) -> None:
        now = _clocks()
        wall, cpu = now - self._clocks
        self.progress["seconds"] += float(wall)
        if "cpu_seconds" in self.progress:
            spent = torch.tensor(cpu, dtype=torch.float32, device=self.args.device)
            self.progress["cpu_seconds"] += float(self.accelerator.reduce(spent, "sum"))
        self.progress["tokens"] += int(self.accelerator.reduce(self._tokens, "sum"))
        self._clocks, self._tokens = now, torch.zeros_like(self._tokens)

    def _rotate(self) -> None:
        found = run_folder.checkpoints(self.output)
        kept = {self.state.global_step, self.state.best_global_step if self.keep_best else None}
        spare = [path for step, path in found.items() if step not in kept]
        for path in spare[: max(len(found) - (self.args.save_total_limit or len(found)), 0)]:
            run_folder.discard(path)

    def fit(self, checkpoint: Path | None) -> int:
        """Train to the end, and take up the weights to keep. Returns their step."""
        if self.args.device.type == "cpu":
            reuse_freed_memory()
        self._clocks = _clocks()
        self.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        if self.state.global_step not in run_folder.checkpoints(self.output):
            self._save_checkpoint(self.model, None)  # so that a kill during the last saves loses nothing
        if not self.keep_best or self.state.best_global_step in (None, self.state.global_step):
            return self.state.global_step
        self.state.best_model_checkpoint = str(self.output / f"checkpoint-{self.state.best_global_step}")
        self._load_best_model()
        return self.state.best_global_step

    def scores(self, step: int, test: ConsecutiveWindows) -> dict[str, dict[str, float]]:
        """The scores of the present weights, which are those of `step`: on validation, and on any test split."""
        logged = [
            one for one in self.state.log_history if one["step"] == step and "eval_nats_per_note" in one
        ]
        found = {"validation": ("eval", logged[-1] if logged else self.evaluate())}
        if len(test):
            found["test"] = "test", self.evaluate(test, metric_key_prefix="test")
        return {
            split: {name: float(values[f"{prefix}_{name}"]) for name in ("loss", "accuracy", "nats_per_note")}
            for split, (prefix, values) in found.items()
        }
