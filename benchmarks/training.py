"""A training step of the Music Transformer, beside the same network with full-matrix relative attention."""

import sys
import time
from collections.abc import Iterator

import torch
from torch.nn import functional

from benchmarks.timing import Row, in_a_process
from ritornello.modeling import MusicTransformerConfig, MusicTransformerForCausalLM, music_transformer
from ritornello.training.hardware import hardware_defaults, reuse_freed_memory

_BATCHES = {"paper": (2, 2048), "small": (4, 1024)}


def full_matrix(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    distances: torch.Tensor,
    _: None,
    dropout: float,
) -> torch.Tensor:
    """As Huang et al. (2019) describe it: every query against every distance, then skewed and masked."""
    length = key.shape[2]
    query = query * query.shape[-1] ** -0.5
    causal = torch.ones(length, length).tril()
    terms = functional.pad(query @ distances[-length:].T * causal.flip(1), (1, 0))
    scores = query @ key.mT + terms.reshape(*terms.shape[:2], length + 1, length)[:, :, 1:] + causal.log()
    return functional.dropout(scores.softmax(-1), dropout) @ value


def _step(size: str, way: str) -> float:
    """Tokens a second in the third step. Ours is in the precision that a run would choose."""
    reuse_freed_memory()
    if way == "full":
        music_transformer.relative_attention = full_matrix
    model = MusicTransformerForCausalLM(MusicTransformerConfig.from_size(size)).train()
    optimizer, ids = torch.optim.AdamW(model.parameters(), fused=True), torch.randint(388, _BATCHES[size])
    bfloat16 = way == "ours" and bool(hardware_defaults(True, False).get("bf16"))
    for _ in range(3):
        start = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, bfloat16):
            loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return ids.numel() / (time.perf_counter() - start)


def training() -> Iterator[Row]:
    for size, (rows, tokens) in _BATCHES.items():
        (_, ours_peak, ours), (_, peak, theirs) = (
            in_a_process(["-m", __name__, size, way]) for way in ("ours", "full")
        )
        name = f"Training `{size}` on {rows} x {tokens:,} tokens"
        yield Row(name, float(ours), "full-matrix attention", float(theirs))
        yield Row(f"{name}, peak memory", ours_peak, "full-matrix attention", peak, "MB")


if __name__ == "__main__":
    print(_step(*sys.argv[1:]))
