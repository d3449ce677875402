"""Novelty: the longest passage that a piece shares with a corpus, in any transposition."""

from bisect import bisect_left
from typing import Any

import numpy as np

from ritornello.evaluation.pieces import Input, Inputs, Piece, as_performance, read_all
from ritornello.notation import NotationError, limits

CHORD_SECONDS = 0.03
MOST_NOTES = 20_000_000

_END = 255  # no interval has this code


class CorpusIndex:
    """Reference pieces, indexed once (by a suffix array of their intervals) for any number of searches.

    Args:
        corpus: A folder, a file or a list of anything that a metric takes.

    Attributes:
        names: The pieces that were indexed.
        left_out: The others, each with its error in place of its music.
    """

    def __init__(self, corpus: Inputs, *, workers: int | None = None, progress: bool | None = None) -> None:
        self.names: list[str] = []
        self.left_out: list[Piece] = []
        lines = []
        for number, piece in enumerate(read_all(corpus, workers=workers, progress=progress), 1):
            name = piece.name or f"#{number}"
            try:
                if isinstance(piece.music, NotationError):
                    raise piece.music
                lines.append(_intervals(piece.music)[0] + bytes([_END]))
                self.names.append(name)
            except NotationError as error:
                self.left_out.append(Piece(name, error))
        if not lines:
            cause = f": {self.left_out[0].music}" if self.left_out else ""
            raise ValueError(f"the corpus has no piece that can be read{cause}")
        self._text = b"".join(lines)
        limits.check(len(self._text), MOST_NOTES, "notes in a corpus")
        self._ends = np.cumsum([len(line) for line in lines])
        self._suffixes = _suffix_array(self._text, max(map(len, lines))).data

    def longest_match(self, intervals: bytes) -> tuple[int, str | None]:
        """The length of the longest run of these intervals in the corpus, and a piece that has it."""
        text, longest, where, start = self._text, 0, 0, 0
        while start + longest < len(intervals):
            # Only a longer match than the best so far is worth a search.
            wanted = intervals[start : start + longest + 1]
            rank = bisect_left(self._suffixes, wanted, key=lambda at: text[at : at + longest + 1])
            if rank < len(text) and text.startswith(wanted, self._suffixes[rank]):
                where = self._suffixes[rank]
                while (
                    start + longest < len(intervals) and text[where + longest] == intervals[start + longest]
                ):
                    longest += 1
            else:
                start += 1
        return longest, self.names[np.searchsorted(self._ends, where, side="right")] if longest else None


def novelty(music: Input, corpus: CorpusIndex | Inputs) -> dict[str, Any]:
    """How much of one piece was copied from a corpus in one stretch, by pitch alone, in any key and rhythm.

    Args:
        corpus: The reference pieces. For more than one call, make a `CorpusIndex` of them.

    Returns:
        `longest_passage`: in notes, and 0 unless two or more are shared. `novelty`: the share of the piece's
        notes outside that passage. `source`: the name of a reference that holds it.

    >>> novelty("K:C\\nCDEC GGGG|", ["K:D\\nDEFD|"])
    {'novelty': 0.5, 'longest_passage': 4, 'source': '#1'}
    """
    index = corpus if isinstance(corpus, CorpusIndex) else CorpusIndex(corpus)
    intervals, notes = _intervals(music)
    shared, source = index.longest_match(intervals)
    passage = shared and shared + 1
    return {"novelty": 1 - passage / max(notes, 1), "longest_passage": passage, "source": source}


def _intervals(music: Input) -> tuple[bytes, int]:
    """A byte for each step from note to note, with chords read upwards; and the number of notes."""
    notes = as_performance(music).notes
    chords = np.cumsum(np.diff(notes["onset"], prepend=0) > CHORD_SECONDS)
    pitches = notes["pitch"][np.lexsort((notes["pitch"], chords))]
    return (np.diff(pitches) + 127).astype(np.uint8).tobytes(), len(notes)


def _suffix_array(text: bytes, depth: int) -> np.ndarray:
    """Positions in the order of the `depth` or more bytes that start there, by prefix doubling."""
    size, width = len(text), 8
    keys: np.ndarray = np.ndarray(size, ">u8", text + bytes(width), strides=(1,)).astype(np.uint64)
    while True:
        order = np.argsort(keys)
        keys = keys[order]
        is_new = np.concatenate(([True], keys[1:] != keys[:-1]))
        if width >= depth or is_new.all():
            return order
        ranks = np.zeros(size + width, np.int64)
        ranks[order] = np.cumsum(is_new)
        keys, width = ranks[:size] * (size + 1) + ranks[width:], 2 * width
