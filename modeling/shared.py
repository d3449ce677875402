"""What both networks have: named sizes and sinusoids."""

from typing import Any, ClassVar, Self

import torch
from torch.overrides import wrap_torch_function


class NamedSizes:
    """Gives a config class `from_size`."""

    sizes: ClassVar[dict[str, dict[str, Any]]]

    @classmethod
    def from_size(cls, size: str, **overrides: Any) -> Self:
        """The config of size `tiny` (for tests), `small` (trains on a CPU) or `paper` (as published)."""
        if size not in cls.sizes:
            raise ValueError(f"size must be one of {', '.join(cls.sizes)}, not {size!r}")
        return cls(**cls.sizes[size] | overrides)


@wrap_torch_function(lambda positions, width: (positions,))  # one step to a tracer
def sinusoids(positions: torch.Tensor, width: int) -> torch.Tensor:
    """The position code of Vaswani et al. (2017), sines and cosines interleaved: (...) to (..., width)."""
    angles = positions[..., None] * 10_000 ** (torch.arange(0, width, 2, device=positions.device) / -width)
    return torch.stack((angles.sin(), angles.cos()), dim=-1).flatten(-2)
