"""The part of a growing, and sometimes shrinking, sequence that a model has in view."""

from typing import Any

from ritornello.generation.writer import Writer


class Row:
    """Past the context, a model with only relative positions slides along. Any other starts again from the
    writer's head and the latest half of the context. Either way the cost of a token stays the same.

    Attributes:
        skipped: The ids after the head that are out of view.
        fed: The view, as far as the model has taken it in.
    """

    def __init__(self, writer: Writer, config: Any) -> None:
        self.writer = writer
        self.context: int = config.max_position_embeddings
        self.slides = not getattr(config, "absolute_positions", True)
        self.skipped = 0
        self.fed: list[int] = []

    def view(self) -> list[int]:
        ids, head = self.writer.ids, self.writer.head
        return ids[:head] + ids[head + self.skipped :] if self.skipped else ids

    def must_restart(self) -> bool:
        length = len(self.writer.ids) - self.skipped
        return (length > self.context and not self.slides) or (
            self.skipped > 0 and length <= self.writer.head
        )

    def restart(self, longest: int) -> None:
        """Forget what was fed. A sequence of up to `longest` ids is seen whole."""
        length, head = len(self.writer.ids), self.writer.head
        if head > self.context // 4:
            head = self.writer.head = 0
        if self.slides:
            self.skipped = max(0, length - self.context)
        else:
            self.skipped = length - head - self.context // 2 if length > longest else 0
        self.fed = []

    def take_back(self, view: list[int]) -> int:
        """Forget what is no longer in view, and count the rest. The last id goes too: its logits are wanted."""
        fed = self.fed
        kept, step = min(len(fed), len(view) - 1), 16
        if kept < len(fed) or fed != view[:kept]:
            same = kept
            while fed[:same] != view[:same]:  # changes are near the end
                same, step = max(0, same - step), 4 * step
            kept = next((at for at in range(same, kept) if fed[at] != view[at]), kept)
            del fed[kept:]
        return kept

    def slide(self) -> int:
        """Let go of what is past the context, and count it."""
        gone = max(0, len(self.fed) - self.context)
        self.skipped += gone
        del self.fed[:gone]
        return gone
