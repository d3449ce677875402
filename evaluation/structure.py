"""Structureness: how much of a piece repeats, at three scales."""

from ritornello.evaluation.chroma import chromagram
from ritornello.evaluation.pieces import Input
from ritornello.evaluation.scape import indicators
from ritornello.evaluation.similarity import self_similarity


def structureness(music: Input) -> dict[str, float]:
    """The structureness indicators of one piece, as Gomes (2023) measured them, but with no need for audio.

    Args:
        music: A path (MIDI, ABC, a score or audio), bytes, ABC text, a `Performance` or a `Tune`.

    Returns:
        `short`, `medium` and `long`: the highest fitness, from 0 to 1, among segments of 3-8, 8-15 and
        15-128 seconds. A band that the piece is too short for is 0, and so are all three for silence.

    >>> structureness("L:1/4\\nK:C\\nCEGc|")
    {'short': 0.0, 'medium': 0.0, 'long': 0.0}
    """
    return indicators(self_similarity(chromagram(music)))
