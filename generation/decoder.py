"""Runs a model over a batch of sequences that grow, and sometimes shrink, at their own pace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ritornello.generation.cache import growing_cache
from ritornello.generation.writer import Writer

_SPARE_COLUMNS = 256


@dataclass
class _Row:
    writer: Writer
    skipped: int = 0  # ids after the head that are out of view
    fed: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)  # where each of `fed` is in the cache

    def view(self) -> list[int]:
        ids, head = self.writer.ids, self.writer.head
        return ids[:head] + ids[head + self.skipped :] if self.skipped else ids


class Decoder:
    """Keeps a key-value cache in step with the writers' ids.

    Rows move together, so the cache has no padding but on the left. What a writer takes back is masked.
    Past the context, a model with only relative positions slides its cache. Any other starts again from
    the head and the latest half of the context. Either way the cost of a token stays the same.
    """

    def __init__(self, model: Any, writers: Sequence[Writer]) -> None:
        self.model = model
        self.context: int = model.config.max_position_embeddings
        self.slides = not getattr(model.config, "absolute_positions", True)
        self.rows = [_Row(writer) for writer in writers]
        self.cache: Any = None
        self.mask = torch.empty(0)

    def drop(self, writer: Writer) -> None:
        """Take a finished row out of the batch."""
        kept = [index for index, row in enumerate(self.rows) if row.writer is not writer]
        self.rows = [self.rows[index] for index in kept]
        if self.cache is not None and kept:
            self.cache.batch_select_indices(torch.tensor(kept, device=self.mask.device))
            self.mask = self.mask[kept]

    def advance(self) -> list[tuple[Writer, torch.Tensor]]:
        """One pass of the model. Returns the next token's logits for each row that has been fed to its end."""
        views = [row.view() for row in self.rows]
        if self._must_restart(views):
            views = [self._trim(row) for row in self.rows]
            self.cache, width = growing_cache(), max(map(len, views))
            self.mask = torch.empty(len(views), 0, dtype=torch.bool, device=self.model.device)
        else:
            self._take_back(views)
            width = min(len(view) - len(row.fed) for row, view in zip(self.rows, views, strict=True))

        ids, positions, shown = [], [], []
        stop = self.mask.shape[1] + width
        for row, view in zip(self.rows, views, strict=True):
            new = view[len(row.fed) : len(row.fed) + width]
            padding = [0] * (width - len(new))
            ids.append(padding + new)
            positions.append([*padding, *range(len(row.fed), len(row.fed) + len(new))])
            shown.append(padding + [1] * len(new))
            row.fed += new
            row.columns += range(stop - len(new), stop)
        inputs = torch.tensor([ids, positions, shown], device=self.mask.device)
        self.mask = torch.cat((self.mask, inputs[2].bool()), dim=1)
        logits = self.model(
            input_ids=inputs[0],
            position_ids=inputs[1],
            attention_mask=self.mask,
            cache=self.cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits[:, -1]
        if self.slides and stop > self.context + _SPARE_COLUMNS // 4:
            self._slide(stop - self.context)
        rows = zip(self.rows, views, logits.float().cpu(), strict=True)
        return [
            (row.writer, scores)
            for row, view, scores in rows
            if len(row.fed) >= len(view) or row.fed == row.view()
        ]

    def _must_restart(self, views: list[list[int]]) -> bool:
        if self.cache is None or self.slides:
            return self.cache is None
        longest = max(map(len, views))
        out_of_view = any(
            row.skipped and len(row.writer.ids) <= row.writer.head + row.skipped for row in self.rows
        )
        return out_of_view or longest > self.context or self.mask.shape[1] > longest + _SPARE_COLUMNS

    def _trim(self, row: _Row) -> list[int]:
        length, head = len(row.writer.ids), row.writer.head
        if head > self.context // 4:
            head = row.writer.head = 0
        if self.slides:
            row.skipped = max(0, length - self.context)
        else:
            is_long = length > (self.context if self.cache is None else 3 * self.context // 4)
            row.skipped = length - head - self.context // 2 if is_long else 0
        row.fed, row.columns = [], []
        return row.view()

    def _take_back(self, views: list[list[int]]) -> None:
        """Forget what is no longer in the ids. The last id is always fed, since its logits are wanted."""
        for index, (row, view) in enumerate(zip(self.rows, views, strict=True)):
            kept = min(len(row.fed), len(view) - 1)
            if row.fed[:kept] != view[:kept]:
                kept = next(at for at in range(kept) if row.fed[at] != view[at])
            if kept < len(row.fed):
                self.mask[index, row.columns[kept:]] = False
                del row.fed[kept:], row.columns[kept:]
        unused = self.mask.shape[1] - max(row.columns[-1] + 1 if row.columns else 0 for row in self.rows)
        if unused:
            self.cache.crop(-unused)
            self.mask = self.mask[:, :-unused]

    def _slide(self, columns: int) -> None:
        self.mask = self.mask[:, columns:]
        for layer in self.cache.layers:
            layer.keys, layer.values = layer.keys[:, :, columns:], layer.values[:, :, columns:]
        for row in self.rows:
            gone = max(0, len(row.fed) - self.context)
            row.skipped += gone
            row.fed, row.columns = row.fed[gone:], [column - columns for column in row.columns[gone:]]
