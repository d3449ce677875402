"""Pieces to training examples.

A training set here lists every example of the whole run, in order. Example `i` depends only on the seed
and on `i`, so a resumed run sees what an unbroken one would have.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from datasets import Dataset
from torch.nn.utils.rnn import pad_sequence

from ritornello.notation import Performance
from ritornello.notation.performance import NOTE
from ritornello.tokenization import MidiTokenizer
from ritornello.training.pieces import performance_ids

Example = list[np.ndarray]
"""The rows that one example adds to a batch."""


class Examples(torch.utils.data.Dataset):
    """`size`, the number of examples in the run, is set once the number of steps is known."""

    size: int
    per_epoch: int

    def __init__(self, context: int, seed: int) -> None:
        self.context, self.seed = context, seed
        self._epoch, self._order = -1, np.empty(0)

    def __len__(self) -> int:
        return self.size

    def _turn(self, index: int) -> np.ndarray:
        """What the epoch's order holds for an example."""
        epoch, place = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffle(np.random.default_rng([self.seed, epoch, 1]))
        return self._order[place]

    def _shuffle(self, random: np.random.Generator) -> np.ndarray:
        return random.permutation(self.per_epoch)


class RandomWindows(Examples):
    """Windows from anywhere in performances, each changed by `vary`.

    Args:
        windows: With `full`, they fill the context, and every token is as likely as any other. With `growing`,
            the first 40% of the run has four windows of a quarter of the context in each example, and the next
            35% two of a half: those cost less and vary more, and repeats are learnt from the long ones.
            With `one-a-piece`, an epoch has one full window of each piece.
    """

    def __init__(
        self,
        pieces: Dataset,
        context: int,
        seed: int,
        tokenizer: MidiTokenizer,
        vary: Callable[[np.ndarray, np.random.Generator], Performance],
        windows: str,
    ) -> None:
        super().__init__(context, seed)
        self.pieces, self.vary, self.windows = pieces.select_columns("music"), vary, windows
        self.tokenizer = tokenizer
        lengths = np.array(pieces["length"][:])
        self.ends = np.cumsum(lengths)
        self.size = self.per_epoch = (
            len(pieces) if windows == "one-a-piece" else int(np.ceil(lengths / context).sum())
        )

    def __getitem__(self, index: int) -> Example:
        random = np.random.default_rng([self.seed, index])
        if self.windows == "one-a-piece":
            return [self._window(int(self._turn(index)), self.context, random)]
        progress = index / self.size if self.windows == "growing" else 1
        rows = 4 if progress < 0.4 else 2 if progress < 0.75 else 1
        chosen = np.searchsorted(self.ends, random.integers(self.ends[-1], size=rows), side="right")
        return [self._window(piece, self.context // rows, random) for piece in chosen.tolist()]

    def _window(self, piece: int, width: int, random: np.random.Generator) -> np.ndarray:
        performance = self.vary(np.frombuffer(self.pieces[piece]["music"], NOTE), random)
        ids = performance_ids(performance, self.tokenizer)
        # Drawing past both ends gives openings and endings their share of the windows.
        last = max(len(ids) - width, 0)
        start = np.clip(random.integers(-width // 2, last + width // 2), 0, last)
        return ids[start : start + width]


class WholeTunes(Examples):
    """Tunes from their start, once an epoch, each changed by `vary`.

    Args:
        written_out: The share of the draws in which a tune's repeats are written out, as `form=` asks for.
        per_step: So many tunes in a row are of like length, so that little of a batch is padding.
    """

    def __init__(
        self,
        pieces: Dataset,
        context: int,
        seed: int,
        vary: Callable[[np.ndarray, np.random.Generator], np.ndarray],
        written_out: float,
        per_step: int,
    ) -> None:
        super().__init__(context, seed)
        self.pieces = pieces.select_columns(["ids", "written_out_ids"])
        self.lengths = np.column_stack((pieces["length"][:], pieces["written_out_length"][:]))
        self.vary, self.written_out, self.per_step = vary, written_out, per_step
        self.size = self.per_epoch = -(-len(pieces) // per_step) * per_step

    def __getitem__(self, index: int) -> Example:
        piece, written_out = self._turn(index).tolist()
        row = self.pieces[piece]
        ids = np.array((written_out and row["written_out_ids"]) or row["ids"])
        return [self.vary(ids, np.random.default_rng([self.seed, index]))[: self.context]]

    def _shuffle(self, random: np.random.Generator) -> np.ndarray:
        pieces = np.resize(random.permutation(len(self.lengths)), self.per_epoch)
        versions = (random.random(self.per_epoch) < self.written_out).astype(np.int64)
        order = np.argsort(self.lengths[pieces, versions] * random.uniform(1, 1.03, self.per_epoch))
        return np.column_stack((pieces, versions))[
            random.permutation(order.reshape(-1, self.per_step)).ravel()
        ]


class ConsecutiveWindows(torch.utils.data.Dataset):
    """Windows in which every token but a piece's first is predicted exactly once, longest first."""

    def __init__(self, pieces: Dataset, context: int) -> None:
        self.pieces, self.context = pieces.select_columns("ids").with_format("numpy"), context
        self.notes = sum(pieces["notes"][:])
        self.windows = sorted(
            (-min(context, length - start), piece, start)
            for piece, length in enumerate(pieces["length"][:])
            for start in range(0, length - 1, context - 1)
        )

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: int) -> Example:
        _, piece, start = self.windows[index]
        return [self.pieces[piece]["ids"][start : start + self.context]]


def collate(examples: Sequence[Example], context: int) -> dict[str, torch.Tensor]:
    """Pad on the right, where a causal model needs no attention mask.

    Within `context`, the width is rounded up: in bfloat16, a CPU compiles and keeps kernels for each new shape.
    """
    rows = [torch.tensor(row, dtype=torch.long) for example in examples for row in example]
    labels = pad_sequence(rows, batch_first=True, padding_value=-100)
    width = labels.shape[1]
    labels = torch.nn.functional.pad(labels, (0, min(-width % 16, context - width)), value=-100)
    return {"input_ids": labels.clamp(min=1), "labels": labels}
