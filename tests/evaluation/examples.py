"""Seeded music for the tests of the metrics."""

import numpy as np

from ritornello.notation import Performance


def melody(pitches, step=0.25):
    return Performance([(at * step, pitch, step, 80) for at, pitch in enumerate(pitches)])


def wandering(seed, notes=160):
    return melody(np.random.default_rng(seed).integers(48, 84, notes))


def in_form(letters, seed=0):
    """Ten seconds for each letter, with the same notes for the same letter."""
    phrases = {
        letter: np.repeat(np.random.default_rng([seed, ord(letter)]).integers(55, 79, 10), 4)
        for letter in letters
    }
    return melody(np.concatenate([phrases[letter] for letter in letters]))
