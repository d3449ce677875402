"""Changes that leave a piece the same music, drawn afresh each time that it is seen."""

from contextlib import suppress

import numpy as np

from ritornello.notation import NotationError, Performance
from ritornello.tokenization import AbcTokenizer
from ritornello.tokenization.midi_vocabulary import STEPS_PER_SECOND

_KEY_WEIGHTS = {-4: 1, -3: 2, -2: 3, -1: 4, 0: 4, 1: 4, 2: 4, 3: 4, 4: 2, 5: 1}
"""How often a tune is moved to each signature, counted in sharps."""
_FIDDLE = (55, 86)
_PIANO = (21, 108)
_PASSAGE = (15.0, 36.0)
"""The shortest and longest repeated passage, in seconds."""
_SEAM = 3.0  # so many seconds on each side of a passage's ends should be alike
_SEAM_NOTES = 512  # at most, since each is compared with every later note
_TOGETHER = 0.05  # onsets so near are one chord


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
    notes: np.ndarray,
    random: np.random.Generator,
    transpose: int,
    tempo: float,
    velocity: int,
    repeats: float = 0.0,
) -> Performance:
    """Notes in another key, up to `1 + tempo` times slower or faster, up to `velocity` louder or softer, and
    with the share `repeats` of their passages played twice.

    The times must be the unrounded ones: stretching tokens would round twice, and teach a looser beat.
    """
    shift = random.choice(_shifts(int(notes["pitch"].min()), int(notes["pitch"].max()), transpose, _PIANO))
    stretch = (1 + tempo) ** random.uniform(-1, 1)
    louder = random.integers(-velocity, velocity + 1)
    onsets = notes["onset"] * stretch
    if repeats:
        played, onsets = _with_repeats(onsets, notes["pitch"], random, repeats)
        notes = notes[played]
    return Performance.from_arrays(
        onsets,
        notes["pitch"] + shift,
        notes["duration"] * stretch,
        np.clip(notes["velocity"] + louder, 1, 127),
    )


def _with_repeats(
    onsets: np.ndarray, pitches: np.ndarray, random: np.random.Generator, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """The index and the onset of each note that is played, when a share of the passages is repeated."""
    starts = np.flatnonzero(np.diff(onsets, prepend=-np.inf) > 2 * _TOGETHER)
    times, played, delays = onsets[starts] - _TOGETHER, [], []
    done, delay, earliest = 0, 0.0, onsets[0] + random.uniform(0, _PASSAGE[0])
    while earliest + _PASSAGE[0] < times[-1]:
        at = np.searchsorted(times, earliest)
        length = _passage_length(onsets, pitches, times[at])
        earliest = times[at] + (length or _SEAM)
        if length and random.random() < share:
            stop = int(np.searchsorted(onsets, earliest))
            played += [np.arange(done, stop)]
            delays += [delay]
            done, delay = starts[at], delay + length
    played += [np.arange(done, len(onsets))]
    order = np.concatenate(played)
    return order, onsets[order] + np.repeat([*delays, delay], list(map(len, played)))


def _passage_length(onsets: np.ndarray, pitches: np.ndarray, start: float) -> float:
    """After how long most of the notes around `start` come again, or 0 if none does.

    Going back from there keeps the beat and the harmony. The length is on the tokens' grid, so that a repeat
    has the same tokens.
    """
    edges = np.searchsorted(onsets, start + np.add.outer((0, *_PASSAGE), (-_SEAM, _SEAM)))
    here = slice(edges[0, 0], min(edges[0, 1], edges[0, 0] + _SEAM_NOTES))
    later = slice(edges[1, 0], edges[2, 1])
    lags = np.subtract.outer(onsets[later], onsets[here])[np.equal.outer(pitches[later], pitches[here])]
    lags = np.sort(lags[(_PASSAGE[0] <= lags) & (lags <= _PASSAGE[1])])
    if not len(lags):
        return 0.0
    votes = np.searchsorted(lags, lags + _TOGETHER) - np.arange(len(lags))
    return round(lags[votes.argmax() + votes.max() // 2] * STEPS_PER_SECOND) / STEPS_PER_SECOND
