"""The plain path: the model's own `forward`, over a batch of sequences that each go at their own pace."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from ritornello.generation.row import Row
from ritornello.generation.writer import Writer
from ritornello.modeling.cache import growing_cache

_SPARE_COLUMNS = 256


class _Row(Row):
    columns: list[int]  # where each of `fed` is in the cache


class Decoder:
    """Keeps a key-value cache in step with the writers' ids.

    Rows move together, so the cache has no padding but on the left. What a writer takes back is masked.
    """

    def __init__(self, model: Any, writers: Sequence[Writer], bfloat16: bool = False) -> None:
        self.model, self.bfloat16 = model, bfloat16
        self.rows = [_Row(writer, model.config) for writer in writers]
        self.cache: Any = None
        self.mask = torch.empty(0)

    def drop(self, writer: Writer) -> None:
        """Take a finished row out of the batch."""
        kept = [index for index, row in enumerate(self.rows) if row.writer is not writer]
        self.rows = [self.rows[index] for index in kept]
        if self.cache is not None and kept:
            self.cache.batch_select_indices(torch.tensor(kept, device=self.mask.device))
            self.mask = self.mask[kept]

    def advance(self) -> list[tuple[Writer, np.ndarray]]:
        """One pass of the model. Returns the next token's logits for each row that has been fed to its end."""
        views, context = [row.view() for row in self.rows], self.rows[0].context
        is_wasteful = self.cache is None or self.mask.shape[1] > max(map(len, views)) + _SPARE_COLUMNS
        if is_wasteful or any(row.must_restart() for row in self.rows):
            for row in self.rows:
                row.restart(context if self.cache is None else 3 * context // 4)
                row.columns = []
            views = [row.view() for row in self.rows]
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
        with torch.autocast(self.mask.device.type, torch.bfloat16) if self.bfloat16 else nullcontext():
            logits = self.model(
                input_ids=inputs[0],
                position_ids=inputs[1],
                attention_mask=self.mask,
                cache=self.cache,
                use_cache=True,
                logits_to_keep=1,
            ).logits[:, -1]
        rows = zip(self.rows, views, logits.float().numpy(force=True), strict=True)
        answers = [(row.writer, scores) for row, view, scores in rows if len(row.fed) == len(view)]
        if self.rows[0].slides and stop > context + _SPARE_COLUMNS // 4:
            self._slide(stop - context)
        return answers

    def _take_back(self, views: list[list[int]]) -> None:
        for index, (row, view) in enumerate(zip(self.rows, views, strict=True)):
            kept = row.take_back(view)
            if kept < len(row.columns):
                self.mask[index, row.columns[kept:]] = False
                del row.columns[kept:]
        unused = self.mask.shape[1] - max(row.columns[-1] + 1 if row.columns else 0 for row in self.rows)
        if unused:
            self.cache.crop(-unused)
            self.mask = self.mask[:, :-unused]

    def _slide(self, columns: int) -> None:
        self.mask = self.mask[:, columns:]
        for layer in self.cache.layers:
            layer.keys, layer.values = layer.keys[:, :, columns:], layer.values[:, :, columns:]
        for row in self.rows:
            row.columns = [column - columns for column in row.columns[row.slide() :]]
