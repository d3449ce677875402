"""Writes ABC a character at a time: a choice among given texts, or a bar by the graph of rhythms."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from ritornello.generation import rhythms
from ritornello.generation.writer import Steps, Writer
from ritornello.notation.abc.grammar import ACCIDENTALS
from ritornello.notation.theory import LETTERS
from ritornello.tokenization.abc_tokenizer import IDS, TOKENS, split_tokens

_LETTERS = LETTERS + LETTERS.lower()
_SIGNS = "".join(sign for sign in ACCIDENTALS if len(sign) == 1)
_ROOTS = [letter + sign for letter in LETTERS for sign in ("", "#", "b")]
_QUALITIES = ("", "m", "7", "m7", "6", "m6", "maj7", "dim", "aug", "sus4")
_PLAIN_SYMBOLS = tuple(f'{letter}"' for letter in LETTERS)
_SYMBOLS = tuple(
    f'{root}{quality}{bass}"'
    for root in _ROOTS
    for quality in _QUALITIES
    for bass in ("", *(f"/{bass}" for bass in _ROOTS))
)
_AMPLE = 100  # tokens; more than any figure and the end of its bar need
_LONGEST_SYMBOL = max(map(len, _SYMBOLS))


@lru_cache(maxsize=256)
def _trie(texts: tuple[str, ...]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for text in texts:
        node = root
        for token in split_tokens(text):
            node = node.setdefault(token, {})
    return root


@lru_cache(maxsize=16384)
def _offers(node: rhythms.Node, mark: str, tied: str, closing: str, room: int) -> dict[str, str]:
    """Each token that may come next in a bar, with its step in the graph. An octave `mark` takes no step."""
    offers = {mark: ""} if mark and node.cost < room else {}
    for step, child in node.edges.items():
        spare = room - rhythms.COSTS.get(step, 1) - child.cost
        if spare < 0 and spare + node.cost < room:  # the cheapest way on is always open
            continue
        if step == rhythms.PITCH:
            offers |= dict.fromkeys(_LETTERS + _SIGNS * (spare > 0), step)
        else:
            first = {rhythms.TIED_PITCH: tied, rhythms.SYMBOL: '"'}.get(step, step)
            offers[closing if step in (rhythms.END, rhythms.TIED_END) else first] = step
    return offers


@lru_cache(maxsize=4096)
def _ids(tokens: tuple[str, ...]) -> np.ndarray:
    return np.array([IDS[token] for token in tokens])


class AbcWriter(Writer):
    def say(self, text: str) -> None:
        """Write what needs no choice."""
        self.ids += map(IDS.__getitem__, split_tokens(text))

    def text_from(self, start: int) -> str:
        return "".join(TOKENS[index] for index in self.ids[start:])

    def pick(self, tokens: Iterable[str]) -> Steps[str]:
        """Write one of some tokens."""
        offered = tuple(tokens)
        self.ids.append(IDS[offered[0]] if len(offered) == 1 else (yield _ids(offered)))
        return TOKENS[self.ids[-1]]

    def choose(self, texts: tuple[str, ...]) -> Steps[str]:
        """Write one of some texts, none of which starts another."""
        start, node = len(self.ids), _trie(texts)
        while node:
            node = node[(yield from self.pick(node))]
        return self.text_from(start)

    def fill_bar(self, place: rhythms.Place, tied: str, closing: str, stop: int) -> Steps[None]:
        """Write a bar from `place` to the first character of its `closing` sign, within `stop` ids in all.

        `tied` is the pitch that a tie before `place` calls for.
        """
        node, mark = rhythms.start(place), ""
        while node.edges:
            offers = _offers(node, mark, tied[:1], closing, min(stop - len(self.ids), _AMPLE))
            token = yield from self.pick(offers)
            step, mark = offers[token], ""
            if not step:
                tied += token
                continue
            node = rhythms.after(node, step)
            if step == rhythms.PITCH:
                tied = token if token in _LETTERS else (yield from self.pick(_LETTERS))
                mark = "," if tied.isupper() else "'"
            elif step == rhythms.TIED_PITCH:
                self.say(tied[1:])
            elif step == rhythms.SYMBOL:
                is_roomy = stop - len(self.ids) - node.cost >= _LONGEST_SYMBOL
                yield from self.choose(_SYMBOLS if is_roomy else _PLAIN_SYMBOLS)
