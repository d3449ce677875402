"""Leans a MIDI piece towards playing an earlier passage again, and away from playing anything a third time."""

from collections import deque
from collections.abc import Sequence

from ritornello.tokenization import midi_vocabulary as v

_REACH = 960  # tokens back; a small model still sees these, and so can take over a repeat that has begun
_MEMORY = 2 * _REACH  # both times of the longest repeat
_LEAST_LAG = 15 * v.STEPS_PER_SECOND
_CUE = 4  # pitches in a row that recall an earlier place
_FIGURE = 5  # tokens in a row; with longer figures, a model changes one token and goes on with its loop
_WEARINESS = 6.0
_NEVER_HELD_BACK = (v.TIME_SHIFT, v.NOTE_OFF)  # that would break the beat, or leave a note hanging


class Recall:
    """Follows a piece token by token, and gives biases for the next one.

    Args:
        strength: What is added to the logit of the token that came next at the recalled place.
        notation: That of the tokens.
        primer: The piece so far. It may come back, and however often it has a figure, that may go on twice.
    """

    def __init__(self, strength: float, notation: str, primer: Sequence[int] = ()) -> None:
        self.kinds = v.vocabulary(notation).kinds.tolist()
        self.strength, self.time = strength, 0
        self.ids: list[int] = []
        self.cue: tuple[int, ...] = ()
        self.places: dict[tuple[int, ...], list[tuple[int, int]]] = {}  # after each cue: index and time
        self.passage = range(0)  # what is left to play again
        self.figures: deque[tuple[int, ...]] = deque()
        self.endings: dict[tuple[int, ...], list[int]] = {}  # of those figures, by their other tokens
        for token in primer[-_MEMORY:]:
            self._advance(token)

    def follow(self, token: int) -> None:
        self._advance(token)
        self._count(() if self.kinds[token] in _NEVER_HELD_BACK else tuple(self.ids[-_FIGURE:]))

    def _advance(self, token: int) -> None:
        self.ids.append(token)
        is_followed = self.passage and self.ids[self.passage[0]] == token
        self.passage = self.passage[1:] if is_followed else range(0)
        kind = self.kinds[token]
        if kind == v.TIME_SHIFT:
            self.time += token - v.FIRST_SHIFT + 1
        elif kind == v.NOTE_ON:
            self._hear(token)

    def _hear(self, pitch: int) -> None:
        self.cue, here = (*self.cue[1 - _CUE :], pitch), len(self.ids)
        places = self.places.setdefault(self.cue, [])
        while places and here - places[0][0] >= _MEMORY:
            del places[0]
        if len(places) == 1 and not self.passage:
            [(there, then)] = places
            if here - there < _REACH and self.time - then >= _LEAST_LAG:
                self.passage = range(there, here)
        places.append((here, self.time))

    def _count(self, figure: tuple[int, ...]) -> None:
        """An empty figure only takes a place in the memory."""
        self.figures.append(figure)
        if figure:
            self.endings.setdefault(figure[:-1], []).append(figure[-1])
        if len(self.figures) > _MEMORY and (oldest := self.figures.popleft()):
            del self.endings[oldest[:-1]][0]
            if not self.endings[oldest[:-1]]:
                del self.endings[oldest[:-1]]

    def bias(self) -> dict[int, float]:
        biases = {self.ids[self.passage[0]]: self.strength} if self.passage else {}
        endings = self.endings.get(tuple(self.ids[1 - _FIGURE :]), ())
        return biases | {token: -_WEARINESS for token in set(endings) if endings.count(token) > 1}
