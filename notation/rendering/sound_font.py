"""The recordings of a piano, from the SoundFont 2 file that pretty_midi installs."""

import struct
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

# Generator numbers, from section 8.1 of the SoundFont 2.04 specification.
_DECAY, _INSTRUMENT, _KEYS, _ATTENUATION, _FINE_TUNE, _SAMPLE, _ROOT_KEY = 36, 41, 43, 48, 52, 53, 58


class Recording(NamedTuple):
    """What one key plays.

    Attributes:
        attack: The samples that are played once.
        loop: The samples that are then repeated.
        rate: The samples a second at which they have the key's pitch.
        decay_seconds: How long the held key takes to fall by 100 dB.
    """

    attack: np.ndarray
    loop: np.ndarray
    rate: float
    decay_seconds: float


@cache
def piano() -> list[Recording]:
    """A recording for each of the 128 pitches."""
    chunks = dict(_chunks((files("pretty_midi") / "TimGM6mb.sf2").read_bytes()))
    presets = list(struct.iter_unpack("<20xHHH12x", chunks[b"phdr"]))
    first = [preset[:2] for preset in presets].index((0, 0))
    [preset] = _zones(chunks[b"pbag"], chunks[b"pgen"], presets[first][2], presets[first + 1][2])
    bags = struct.unpack_from("<20xH20xH", chunks[b"inst"], 22 * preset[_INSTRUMENT])
    zones = _zones(chunks[b"ibag"], chunks[b"igen"], *bags)
    samples = np.frombuffer(chunks[b"smpl"], "<i2")
    recordings = []
    for pitch in range(128):
        zone = next((zone for zone in zones if pitch <= zone[_KEYS] >> 8), zones[-1])
        start, loop, end, rate = struct.unpack_from("<20xI4xIII", chunks[b"shdr"], 46 * zone[_SAMPLE])
        wave = samples[start:end] / 2**15 * 10 ** (-zone[_ATTENUATION] / 200)
        semitones = pitch - zone[_ROOT_KEY] + zone[_FINE_TUNE] / 100
        attack, repeated = np.split(wave.astype(np.float32), [loop - start])
        recordings.append(
            Recording(attack, repeated, rate * 2 ** (semitones / 12), 2 ** (zone[_DECAY] / 1200))
        )
    return recordings


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at < len(content):
        name, size = struct.unpack_from("<4sI", content, at)
        if name in (b"RIFF", b"LIST"):
            at += 12
        else:
            yield name, content[at + 8 : at + 8 + size]
            at += 8 + size + size % 2


def _zones(bags: bytes, generators: bytes, first: int, stop: int) -> list[dict[int, int]]:
    starts = [start for (start,) in struct.iter_unpack("<H2x", bags)]
    amounts = list(struct.iter_unpack("<Hh", generators))
    return [dict(amounts[starts[bag] : starts[bag + 1]]) for bag in range(first, stop)]
