"""Token sequences to training examples.

A training set here lists every example of the whole run, in order. Example `i` depends only on the seed
and on `i`, so a resumed run sees what an unbroken one would have.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from datasets import Dataset
from torch.nn.utils.rnn import pad_sequence

Example = list[np.ndarray]
"""The rows that one example adds to a batch."""


class _Run(torch.utils.data.Dataset):
    """`size`, the number of examples in the run, is set once the number of steps is known."""

    size: int
    per_epoch: int

    def __init__(self, pieces: Dataset, context: int, seed: int) -> None:
        self.pieces = pieces.select_columns("ids").with_format("numpy")
        self.lengths = np.array(pieces["length"][:])
        self.context, self.seed = context, seed

    def __len__(self) -> int:
        return self.size


class RandomWindows(_Run):
    """Windows from anywhere in long pieces, each changed by `augment`.

    With `grow`, the first 40% of the run has four windows of a quarter of the context in each example, and
    the next 35% two of a half. Those cost less and vary more; repeats are learnt from the long ones.
    """

    def __init__(
        self,
        pieces: Dataset,
        context: int,
        seed: int,
        augment: Callable[[np.ndarray, np.random.Generator], np.ndarray],
        grow: bool,
    ) -> None:
        super().__init__(pieces, context, seed)
        self.augment, self.grow = augment, grow
        self.ends = np.cumsum(self.lengths)
        self.size = self.per_epoch = int(np.ceil(self.lengths / context).sum())

    def __getitem__(self, index: int) -> Example:
        random = np.random.default_rng([self.seed, index])
        progress = index / self.size if self.grow else 1
        rows = 4 if progress < 0.4 else 2 if progress < 0.75 else 1
        return [self._window(self.context // rows, random) for _ in range(rows)]

    def _window(self, width: int, random: np.random.Generator) -> np.ndarray:
        ids = self.pieces[int(np.searchsorted(self.ends, random.integers(self.ends[-1]), side="right"))][
            "ids"
        ]
        # Drawing past both ends gives openings and endings their share of the windows.
        last = max(len(ids) - width, 0)
        start = np.clip(random.integers(-width // 2, last + width // 2), 0, last)
        return self.augment(ids[start : start + width], random)


class WholePieces(_Run):
    """Short pieces from their start, once an epoch, in batches of like length so that little is padding."""

    def __init__(self, pieces: Dataset, context: int, seed: int, batch_size: int) -> None:
        super().__init__(pieces, context, seed)
        self.batch_size = batch_size
        self.size = self.per_epoch = -(-len(pieces) // batch_size) * batch_size

    def __getitem__(self, index: int) -> Example:
        epoch, place = divmod(index, self.per_epoch)
        return [self.pieces[int(self._order(epoch)[place])]["ids"][: self.context]]

    @lru_cache(maxsize=1)  # noqa: B019
    def _order(self, epoch: int) -> np.ndarray:
        random = np.random.default_rng([self.seed, epoch])
        order = np.resize(random.permutation(len(self.lengths)), self.per_epoch)
        order = order[np.argsort(self.lengths[order] * random.uniform(1, 1.1, len(order)))]
        return random.permutation(order.reshape(-1, self.batch_size)).ravel()


def consecutive_windows(pieces: Dataset, context: int) -> list[Example]:
    """Windows in which every token but a piece's first is predicted exactly once, longest first."""
    windows = [
        ids[start : start + context]
        for ids in pieces.with_format("numpy")["ids"]
        for start in range(0, len(ids) - 1, context - 1)
    ]
    return [[window] for window in sorted(windows, key=len, reverse=True)]


def collate(examples: Sequence[Example]) -> dict[str, torch.Tensor]:
    """Pad on the right, where a causal model needs no attention mask."""
    rows = [torch.tensor(row, dtype=torch.long) for example in examples for row in example]
    labels = pad_sequence(rows, batch_first=True, padding_value=-100)
    return {"input_ids": labels.clamp(min=1), "labels": labels}
