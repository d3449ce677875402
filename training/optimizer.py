"""Muon (Jordan et al., 2024) for the layers' matrices and AdamW for the rest, as one optimizer."""

from typing import Any

import torch
from torch import nn
from torch.distributed.tensor import DTensor, distribute_tensor
from transformers.pytorch_utils import Conv1D

_MOMENTUM, _STEPS = 0.95, 5
_OTHER_RATE = 2.0  # embeddings, norms and the output layer learn at this multiple of the rate


class Muon(torch.optim.AdamW):
    """`torch.optim.Muon` takes matrices only, and always works in bfloat16, which many CPUs emulate slowly."""

    def __init__(self, model: Any, lr: float, weight_decay: float, bf16: bool = False, **adam: Any) -> None:
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        matrices = [
            module.weight
            for module in model.modules()
            if isinstance(module, nn.Linear | Conv1D) and module is not model.get_output_embeddings()
        ]
        others = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
        groups = [
            {"params": matrices, "weight_decay": weight_decay},
            {"params": others, "weight_decay": 0.0, "lr": _OTHER_RATE * lr},
        ]
        super().__init__(groups, lr=lr, **adam)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:
                state.update(momentum=torch.zeros_like(weight), step=torch.tensor(0.0))  # AdamW loads a step
            state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            update = orthogonalize(weight.grad.lerp(state["momentum"], _MOMENTUM).to(self.dtype))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(
                update, alpha=group["lr"] * 0.2 * max(weight.shape) ** 0.5
            )  # as large as AdamW's step
            weight.grad = None  # so that AdamW passes over it
        super().step()


def orthogonalize(matrix: torch.Tensor) -> torch.Tensor:
    """Bring the singular values near 1, by five Newton-Schulz steps."""
    if isinstance(matrix, DTensor):  # FSDP's shard: each process works out the whole, and keeps its part
        whole = orthogonalize(matrix.full_tensor())
        return distribute_tensor(whole, matrix.device_mesh, matrix.placements, src_data_rank=None)
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-7)
    # Each step multiplies by a polynomial in the Gram matrix. For a wide matrix it is cheaper to gather those,
    # but bfloat16 is too coarse for that.
    is_direct = wide.shape[0] == wide.shape[1] or wide.dtype == torch.bfloat16
    gram, product = wide @ wide.T, wide if is_direct else None
    for step in range(_STEPS):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        product = factor if product is None else factor @ product
        if step < _STEPS - 1:
            gram = product @ product.T if is_direct else factor @ gram @ factor
    assert product is not None
    wide = product if is_direct else product @ wide
    return wide.T if tall else wide
