"""Dropout for a CPU, where torch's generator would take longer than the layers."""

import numpy as np
import torch
from torch import nn


def new_seed() -> int:
    """From torch's generator, so that its seed rules."""
    return int(torch.randint(2**62, ()))


def survivors(random: np.random.Generator, count: int, share: float, dtype: torch.dtype) -> torch.Tensor:
    """Factors with a mean of 1, of which `share` are 0."""
    draws = random.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count]
    kept = torch.from_numpy((draws >= round(share * 2**16)).view(np.uint8))
    return kept.to(dtype).div_((1 - share) or 1)


class Dropout(nn.Dropout):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.p):
            return input
        if not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        return input * survivors(
            np.random.default_rng(new_seed()), input.numel(), self.p, input.dtype
        ).view_as(input)
