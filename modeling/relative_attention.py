"""Causal relative attention (Huang et al., 2019), a block of queries at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.overrides import wrap_torch_function
from torch.utils.checkpoint import checkpoint

from ritornello.modeling.dropout import new_seed, survivors

BLOCK = 128
"""Queries; twice as many in a sequence of over eight blocks."""
KEPT_WEIGHTS = 2**24
"""Training on a CPU keeps so many of a layer's attention weights, and computes the others again."""
_CACHED_WEIGHTS = 2**19  # so many fit a core's cache


@wrap_torch_function(lambda query, *_, **__: (query,))  # one step to a tracer
def relative_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    distances: torch.Tensor,
    visible: torch.Tensor | None = None,
    dropout: float = 0.0,
) -> torch.Tensor:
    """softmax((q_i . k_j + q_i . e_(i-j)) / sqrt(d)) v_j, over the keys j with 0 <= i - j < context.

    Args:
        query: (batch, heads, queries, d), for the last positions of the keys.
        key, value: (batch, heads, keys, d).
        distances: (context, d), shared by the heads. The last row is for distance 0.
        visible: (batch or 1, 1, queries or 1, keys); False hides a key.
    """
    query, distances = query * query.shape[-1] ** -0.5, distances.to(query.dtype)
    if query.requires_grad and query.is_cpu and visible is None and not torch.compiler.is_compiling():
        flat = (states.flatten(0, 1) for states in (query, key, value))
        return _Learning.apply(*flat, distances, dropout).unflatten(0, query.shape[:2])
    attend = partial(checkpoint, _fused, use_reentrant=False) if query.requires_grad else _fused
    blocks = []
    for rows, seen in _blocks(query, key, distances):
        shown = None if visible is None else visible.expand(-1, -1, query.shape[2], -1)[:, :, rows, seen]
        blocks.append(
            attend(query[:, :, rows], key[:, :, seen], value[:, :, seen], distances, shown, dropout)
        )
    return torch.cat(blocks, dim=2) if len(blocks) > 1 else blocks[0]


def _blocks(query: torch.Tensor, key: torch.Tensor, distances: torch.Tensor) -> Iterator[tuple[slice, slice]]:
    """Each block's queries, and the keys that they can see."""
    queries, earlier = query.shape[-2], key.shape[-2] - query.shape[-2]
    block = BLOCK * (1 + (queries > 8 * BLOCK))
    for start in range(0, queries, block):
        stop = min(start + block, queries)
        yield slice(start, stop), slice(max(0, earlier + start + 1 - len(distances)), earlier + stop)


def _table(distances: torch.Tensor, keys: int) -> torch.Tensor:
    """Row c is for distance keys - 1 - c, and there is one row more."""
    return functional.pad(distances[-keys:], (0, 0, max(0, keys - len(distances)), 1))


def _skewed(terms: torch.Tensor) -> torch.Tensor:
    """Reading rows of keys + 1 columns as rows of keys columns puts each query's terms under their keys."""
    queries, keys = terms.shape[-2], terms.shape[-1] - 1
    return terms.flatten(-2)[..., queries - 1 : queries - 1 + queries * keys].unflatten(-1, (queries, keys))


def _bias(query: torch.Tensor, distances: torch.Tensor, keys: int) -> torch.Tensor:
    """The terms of the distances, and minus infinity for keys that are ahead or past the context."""
    queries, past = query.shape[-2], keys - len(distances)
    if queries == 1:
        return query @ distances[-keys:].T
    bias, blocked = _skewed(query @ _table(distances, keys).T), query.new_full((queries, queries), -torch.inf)
    bias[..., -queries:] += blocked.triu(1)
    if past > 0:
        bias[..., :past] += blocked[:, :past].tril(past - queries)
    return bias


def _fused(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    distances: torch.Tensor,
    visible: torch.Tensor | None,
    dropout: float,
) -> torch.Tensor:
    bias = _bias(query, distances, key.shape[2])
    if visible is not None:  # finite, so that a padding query, which sees nothing, gives no NaN
        bias = bias.masked_fill(~visible, torch.finfo(bias.dtype).min)
    return functional.scaled_dot_product_attention(query, key, value, bias.contiguous(), dropout, scale=1.0)


class _Learning(torch.autograd.Function):
    """Attention on (rows, tokens, d) with its gradient. On a CPU, torch's fused kernel gives a bias none."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> torch.Tensor:
        query, key, value, distances, ctx.dropout = inputs
        ctx.seed = new_seed() if ctx.dropout else 0
        mixed, kept, count = torch.empty_like(query), [], 0
        for rows, seen, survives in _parts(ctx, query, key, distances):
            weights = _weights(query[rows], key[seen], distances)
            count += weights.numel()
            kept += [weights] * (count <= KEPT_WEIGHTS)
            mixed[rows] = (weights if survives is None else weights * survives) @ value[seen]
        ctx.save_for_backward(query, key, value, distances, *kept)
        return mixed

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        query, key, value, distances, *kept = ctx.saved_tensors
        d_query, d_key, d_value = torch.empty_like(query), torch.zeros_like(key), torch.zeros_like(value)
        d_distances = torch.zeros_like(distances, dtype=torch.promote_types(distances.dtype, torch.float32))
        for index, (rows, seen, survives) in enumerate(_parts(ctx, query, key, distances)):
            weights = kept[index] if index < len(kept) else _weights(query[rows], key[seen], distances)
            d_mixed, keys = gradients[0][rows].contiguous(), weights.shape[-1]
            d_value[seen] += (weights if survives is None else weights * survives).mT @ d_mixed
            d_weights = d_mixed @ value[seen].mT
            if survives is not None:
                d_weights *= survives
            d_scores = torch._softmax_backward_data(d_weights, weights, -1, weights.dtype)
            d_terms = d_scores.new_zeros(*d_scores.shape[:2], keys + 1)
            _skewed(d_terms).copy_(d_scores)
            d_query[rows] = (d_terms @ _table(distances, keys)).baddbmm_(d_scores, key[seen])
            d_key[seen] += d_scores.mT @ query[rows]
            d_table = d_terms.flatten(0, 1).T @ query[rows].flatten(0, 1)
            d_distances[-keys:] += d_table[max(0, keys - len(distances)) : keys]
        return d_query, d_key, d_value, d_distances, None


def _weights(query: torch.Tensor, key: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
    return torch.baddbmm(_bias(query, distances, key.shape[1]), query, key.mT).softmax(-1)


def _parts(
    ctx: Any, query: torch.Tensor, key: torch.Tensor, distances: torch.Tensor
) -> Iterator[tuple[Any, Any, torch.Tensor | None]]:
    """Some rows of a block: the index of their queries and of their keys, and their dropout, the same each time.

    Each part's dropout is a stretch of one long draw, from a random place.
    """
    random, threads, drawn = np.random.default_rng(ctx.seed), torch.get_num_threads(), torch.empty(0)
    for queries, keys in _blocks(query, key, distances):
        shape = queries.stop - queries.start, keys.stop - keys.start
        step = threads * max(1, _CACHED_WEIGHTS // (shape[0] * shape[1]))
        for start in range(0, len(query), step):
            rows, survives = slice(start, start + step), None
            if ctx.dropout:
                count = len(query[rows]) * shape[0] * shape[1]
                if len(drawn) < 1.5 * count:
                    drawn = survivors(random, 2 * count, ctx.dropout, query.dtype)
                survives = drawn[random.integers(len(drawn) - count) :][:count].view(-1, *shape)
            yield (rows, queries), (rows, keys), survives
