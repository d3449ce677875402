"""Music for tests: random tunes and performances, and MIDI files built byte by byte."""

import random
import struct

import numpy as np

from ritornello.notation import Performance, parse_abc

KEYS = ["C", "G", "F#m", "Bb", "Ador", "Dmix", "Eb", "C#", "E Phr ^g", "Abm"]


def tune(body, header="M:2/4\nL:1/4\nK:C"):
    [parsed] = parse_abc(f"X:1\n{header}\n{body}\n")
    return parsed


def pitches(music, **options):
    return music.to_performance(**options).notes["pitch"].tolist()


def same_notes(one, other, tolerance=1e-3):
    fields = ("onset", "pitch", "duration")
    return len(one) == len(other) and all(
        np.allclose(one.notes[f], other.notes[f], atol=tolerance) for f in fields
    )


def random_abc(seed):
    """A 4/4 tune with accidentals, ties, tuplets, chords, symbols, key changes, repeats and endings."""
    rng = random.Random(seed)

    def pitch():
        return (
            rng.choice(["", "", "", "", "^", "_", "="])
            + rng.choice("CDEFGABcdefgab")
            + rng.choice(["", "", "", ",", "'"])
        )

    def beat():
        a, b, c = pitch(), pitch(), pitch()
        figures = [
            f"{a}2",
            f"{a}{b}",
            f"{a}>{b}",
            f"{a}<{b}",
            f"(3{a}{b}{c}",
            f"{a}/{b}/2{c}",
            "z2",
            f"{a}-{a}",
            "[CEG]2",
        ]
        return rng.choice(["", "", "", '"Am"', '"F#7/A#"', "~", "!trill!"]) + rng.choice(figures)

    def bars(count):
        return "|".join(" ".join(beat() for _ in range(4)) for _ in range(count))

    def section():
        change = rng.choice(["", "", f"[K:{rng.choice(KEYS[:8])}]"])
        return rng.choice(
            [f"{change}{bars(3)}||", f"|:{bars(2)}:|", f"|:{bars(2)}|1 {bars(1)}:|2 {bars(1)}||"]
        )

    body = "\n".join(section() for _ in range(rng.randint(1, 4)))
    return (
        f"X:1\nT:Tune {seed}\nM:4/4\nL:1/8\nQ:1/4={rng.randint(60, 200)}\nK:{rng.choice(KEYS)}\nG8|{body}\n"
    )


def random_performance(seed, notes=60, seconds=20):
    """With very short and very long notes, chords, unisons and long rests."""
    rng = np.random.default_rng(seed)
    onset = rng.choice(rng.uniform(0, seconds, max(1, notes * 2 // 3)), notes)
    duration = np.exp(rng.uniform(np.log(0.002), np.log(12), notes))
    return Performance.from_arrays(onset, rng.integers(55, 70, notes), duration, rng.integers(1, 128, notes))


def smf(*tracks, layout=1, division=100):
    """Tracks are hexadecimal text. At the default division and tempo, a tick is 5 ms."""
    bodies = [bytes.fromhex(track + "00ff2f00") for track in tracks]
    chunks = b"".join(b"MTrk" + struct.pack(">I", len(body)) + body for body in bodies)
    return b"MThd" + struct.pack(">IHHH", 6, layout, len(tracks), division) + chunks


def worst_error(original, decoded):
    """The largest error of any onset or end, matching each pitch's onsets and ends in order."""
    assert len(original) == len(decoded)
    worst = 0.0
    for times in (lambda notes: notes["onset"], lambda notes: notes["onset"] + notes["duration"]):
        one, other = (
            np.sort(1e6 * music.notes["pitch"].astype(float) + times(music.notes))
            for music in (original, decoded)
        )
        worst = max(worst, np.abs(one - other).max(initial=0))
    return worst
