"""Chooses between the fast path and the plain one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ritornello.generation.decoder import Decoder
from ritornello.generation.writer import Writer

PRECISIONS = ("int8", "float32")
_SMALL_STEP = 64_000_000
"""Parameters times sequences. Up to here, a GPU would spend a step on launching kernels, so the CPU does the work."""


def decoder_for(model: Any, sequences: int, fast: bool, precision: str) -> Callable[[list[Writer]], Any]:
    """What makes a decoder for some writers, with the model as it is now."""
    if fast and (model.device.type == "cpu" or model.num_parameters() * sequences <= _SMALL_STEP):
        from ritornello.generation.fast.decoder import FastDecoder  # numba is slow to import
        from ritornello.generation.fast.export import export

        if program := export(model, precision):
            return partial(FastDecoder, program, model.config)
    may_round = (
        fast and precision != "float32" and model.device.type == "cuda" and model.dtype == torch.float32
    )
    return partial(
        Decoder, model, bfloat16=may_round and torch.cuda.is_bf16_supported(including_emulation=False)
    )
