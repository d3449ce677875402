"""`Trainer`, with our optimizer and validation figures that weigh every token equally."""

from typing import Any

import torch
from transformers import EvalPrediction, Trainer

from ritornello.training.batches import collate
from ritornello.training.optimizer import Muon


class MusicTrainer(Trainer):
    optimizer: torch.optim.Optimizer | None

    def __init__(self, *, muon: bool, **kwargs: Any) -> None:
        super().__init__(data_collator=collate, compute_metrics=_loss_and_accuracy, **kwargs)
        self.muon = muon

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.muon and self.optimizer is None:
            args = self.args
            betas = args.adam_beta1, args.adam_beta2
            self.optimizer = Muon(
                self.model, args.learning_rate, args.weight_decay, betas=betas, eps=args.adam_epsilon
            )
        return super().create_optimizer(model)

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


def _loss_and_accuracy(sums: EvalPrediction) -> dict[str, float]:
    nats, right = sums.predictions.sum(0, dtype=float)
    tokens = sums.label_ids.sum()
    return {"loss": nats / tokens, "accuracy": right / tokens, "tokens": tokens}
