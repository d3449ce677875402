"""Changes that leave a piece the same music, drawn afresh each time that it is seen."""

from contextlib import suppress

import numpy as np

from ritornello.notation import NotationError, Performance
from ritornello.tokenization import AbcTokenizer

_KEY_WEIGHTS = {-4: 1, -3: 2, -2: 3, -1: 4, 0: 4, 1: 4, 2: 4, 3: 4, 4: 2, 5: 1}
"""How often a tune is moved to each signature, counted in sharps."""
_FIDDLE = (55, 86)
_PIANO = (21, 108)


def _shifts(lowest: int, highest: int, most: int, compass: tuple[int, int]) -> range:
    """The transpositions that take a piece no further outside a compass than it is."""
    return range(max(-most, min(compass[0] - lowest, 0)), min(most, max(compass[1] - highest, 0)) + 1)


def vary_tune(
    ids: np.ndarray, random: np.random.Generator, tokenizer: AbcTokenizer, transpose: int
) -> np.ndarray:
    """Half the time, a tune's ids in another key that players use, with its codes found anew."""
    if not transpose or random.random() < 0.5:
        return ids
    with suppress(NotationError):
        tune = tokenizer.decode_music(ids)
        pitches = [pitch.midi for bar in tune.bars for event in bar.events for pitch in event.pitches]
        shifts, key = _shifts(min(pitches), max(pitches), transpose, _FIDDLE), tune.key
        weights = np.array([bool(by) * _KEY_WEIGHTS.get(key.fifths + key.fifths_for(by), 0) for by in shifts])
        if weights.any():
            moved = tune.transposed(int(random.choice(shifts, p=weights / weights.sum())))
            return np.array(tokenizer.encode(moved, verbose=False))
    return ids


def vary_performance(
    notes: np.ndarray, random: np.random.Generator, transpose: int, tempo: float, velocity: int
) -> Performance:
    """Notes in another key, up to `1 + tempo` times slower or faster, and up to `velocity` louder or softer.

    The times must be the unrounded ones: stretching tokens would round twice, and teach a looser beat.
    """
    shift = random.choice(_shifts(int(notes["pitch"].min()), int(notes["pitch"].max()), transpose, _PIANO))
    stretch = (1 + tempo) ** random.uniform(-1, 1)
    louder = random.integers(-velocity, velocity + 1)
    return Performance.from_arrays(
        notes["onset"] * stretch,
        notes["pitch"] + shift,
        notes["duration"] * stretch,
        np.clip(notes["velocity"] + louder, 1, 127),
    )
