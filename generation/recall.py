"""Leans a MIDI piece towards playing an earlier passage again, and away from playing anything a third time."""

from collections import deque

from ritornello.tokenization import midi_vocabulary as v

REACH = 960
"""Tokens back. A small model still has these in view, and so can take a repeat over once it has begun."""
_CUE = 4  # pitches in a row that recall an earlier place
_LEAST_LAG = 15 * v.STEPS_PER_SECOND
_PHRASE = 12  # tokens in a row, after which the same token is a repeat
_WEARINESS = 6.0


class Recall:
    """Follows a piece token by token, and gives biases for the next one.

    Args:
        strength: What is added to the logit of the token that came next at the recalled place.
    """

    def __init__(self, strength: float) -> None:
        self.strength = strength
        self.ids: list[int] = []
        self.cue: tuple[int, ...] = ()
        self.places: dict[tuple[int, ...], list[tuple[int, int]]] = {}  # after each cue: index and time
        self.passage = range(0)  # what is left to play again
        self.sequels: dict[tuple[int, ...], list[int]] = {}  # of the phrases that the model wrote
        self.written: deque[tuple[int, ...]] = deque()

    def follow(self, token: int, time: int, *, given: bool = False) -> None:
        """`time` is in steps. A primer's tokens are `given`: they may come back, however often it has them."""
        if not given:
            self._count(token)
        self.ids.append(token)
        is_followed = self.passage and self.ids[self.passage[0]] == token
        self.passage = self.passage[1:] if is_followed else range(0)
        if token < v.FIRST_RELEASE:
            self.cue = (*self.cue[1 - _CUE :], token)
            places, here = self.places.setdefault(self.cue, []), len(self.ids)
            while places and here - places[0][0] >= REACH:
                del places[0]
            if places and not self.passage and time - places[0][1] >= _LEAST_LAG:
                self.passage = range(places[0][0], here)
            places.append((here, time))

    def _count(self, token: int) -> None:
        self.written.append(tuple(self.ids[-_PHRASE:]))
        self.sequels.setdefault(self.written[-1], []).append(token)
        if len(self.written) > 2 * REACH:  # both times of the longest repeat are kept
            oldest = self.written.popleft()
            del self.sequels[oldest][0]
            if not self.sequels[oldest]:
                del self.sequels[oldest]

    def bias(self) -> dict[int, float]:
        biases = {self.ids[self.passage[0]]: self.strength} if self.passage else {}
        sequels = self.sequels.get(tuple(self.ids[-_PHRASE:]), ())
        return biases | {token: -_WEARINESS for token in set(sequels) if sequels.count(token) > 1}
