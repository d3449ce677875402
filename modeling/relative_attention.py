"""Causal relative attention (Huang et al., 2019), a block of queries at a time."""

from functools import partial

import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

BLOCK = 128
KEPT_KEYS = 512
"""Training keeps the weights of blocks with up to this many keys, and computes the others again."""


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
    queries, keys, context = query.shape[2], key.shape[2], len(distances)
    query = query * query.shape[-1] ** -0.5
    if visible is not None:
        visible = visible.expand(-1, -1, queries, -1)
    blocks = []
    for start in range(0, queries, BLOCK):
        rows = slice(start, min(start + BLOCK, queries))
        seen = slice(max(0, keys - queries + start + 1 - context), keys - queries + rows.stop)
        attend = partial(
            _attend, visible=None if visible is None else visible[:, :, rows, seen], dropout=dropout
        )
        block = query[:, :, rows], key[:, :, seen], value[:, :, seen], distances
        if query.requires_grad and seen.stop - seen.start > KEPT_KEYS:
            blocks.append(checkpoint(attend, *block, use_reentrant=False))
        else:
            blocks.append(attend(*block))
    return torch.cat(blocks, dim=2)


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    distances: torch.Tensor,
    visible: torch.Tensor | None,
    dropout: float,
) -> torch.Tensor:
    queries, keys, context = query.shape[2], key.shape[2], len(distances)
    scores = query @ key.mT
    if queries == 1:
        scores += query @ distances[-keys:].T
    else:
        # Column c is for distance keys - 1 - c. Reading rows of keys + 1 columns as rows of keys columns
        # shifts each query's terms under the keys that they belong to.
        table = functional.pad(distances[-keys:], (0, 0, max(0, keys - context), 1))
        flat = (query @ table.T).flatten(2)
        scores += flat[..., queries - 1 : queries - 1 + queries * keys].unflatten(2, (queries, keys))
        blocked = scores.new_full((queries, keys), -torch.inf)
        scores += blocked.triu(keys - queries + 1) + blocked.tril(keys - queries - context)
    if visible is not None:
        # Finite, so that a padding query, which sees nothing, gives no NaN.
        scores.masked_fill_(~visible, torch.finfo(scores.dtype).min)
    return functional.dropout(scores.softmax(-1), dropout, training=dropout > 0) @ value
