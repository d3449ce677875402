"""Fuzz a parser or a decoder: `python -m tests.long.fuzz TARGET SECONDS [FOLDER ...]`.

Inputs are mutations of the test cases and of any files in the folders. Nothing but `NotationError` may
escape, no input may take over two seconds, and whatever is read must survive a round trip. The compiled
loops run with bounds checks. Each failing input is saved in the current folder.
"""

import os
import random
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

if __name__ == "__main__":
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=tempfile.mkdtemp())

import numpy as np

from ritornello.notation import NotationError, NotationWarning, parse_abc, read_abc, read_midi
from tests.music import random_abc, random_performance

CASES = Path(__file__).parents[1] / "notation/cases"
ABC_WORDS = [
    *(bytes([character]) for character in b"|:[]()<>-{}\"!+&%\\/^_=,'zZ0139 \n"),
    *(
        word.encode()
        for word in (
            "|:",
            ":|",
            "::",
            "||",
            "|1",
            ":|2",
            "[1-3",
            "(3",
            "(5:4:2",
            "[CEG]",
            "////",
            "9999",
            '"F#m7"',
        )
    ),
    *(
        f"[{field}]".encode()
        for field in ("K:Cb", "K:G#m t=7", "M:none", "M:7/64", "L:1/3", "Q:3/8=9", "V:2", "V:1", "P:A", "P:B")
    ),
    *(f"\n{line}\n".encode() for line in ("", "X:1", "K:D", "P:(AB)2", "P:A", "+:x", "%%begintext", "T:\\")),
]
MIDI_WORDS = [
    bytes.fromhex(word)
    for word in (
        "00",
        "7f",
        "ff",
        "ffffff7f",
        "00ff5103",
        "00ff2101ff",
        "00b0407f",
        "00b07b00",
        "00903c40",
        "f0",
        "4d54726b",
    )
]


def mutate(data, words, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, kind = rng.randrange(len(data) + 1), rng.random()
        if kind < 0.5:
            data[at : at + rng.randrange(2)] = rng.choice(words) * rng.choice([1] * 30 + [2, 50, 3000])
        elif kind < 0.7:
            data[at : at + 1] = rng.randbytes(1)
        elif kind < 0.85:
            del data[at : at + rng.randrange(12)]
        else:
            start = rng.randrange(len(data) + 1)
            data[at:at] = data[start : start + rng.randrange(40)]
    return bytes(data)


def check_tune(tune):
    [again] = parse_abc(tune.abc)
    assert again.abc == tune.abc and again.form == tune.form, "not a fixed point"
    return again


def abc_parser(folders):
    seeds = [random_abc(seed).encode() for seed in range(30)]
    for path in (path for folder in folders for path in sorted(folder.rglob("*.abc"))):
        seeds += [b"X:" + tune[:2000] for tune in path.read_bytes().split(b"X:")[1:6]]
    file = Path(tempfile.mkdtemp(), "fuzz.abc")

    def check(data):
        file.write_bytes(data)
        with warnings.catch_warnings(action="ignore", category=NotationWarning):
            tunes = read_abc(file)
        for tune in tunes:
            performance = tune.to_performance(chords=True)
            tune.to_midi()
            try:
                assert check_tune(tune).to_performance(chords=True) == performance, "sounds different"
            except NotationError as error:
                assert "over the limit" in error.cause, error

    return lambda rng: mutate(rng.choice(seeds), ABC_WORDS, rng), check


def midi_parser(folders):
    seeds = [random_performance(seed).to_midi() for seed in range(10)]
    seeds += [
        path.read_bytes()
        for folder in folders
        for path in sorted(folder.rglob("*.mid"))
        if path.stat().st_size < 9000
    ]

    def make(rng):
        data = mutate(rng.choice(seeds), MIDI_WORDS, rng)
        last = data.rfind(b"MTrk")
        if last > 0 and len(data) > last + 8 and rng.random() < 0.8:  # mend the length, to get further in
            data = data[: last + 4] + (len(data) - last - 8).to_bytes(4) + data[last + 8 :]
        return data

    def check(data):
        performance = read_midi(data)
        assert len(read_midi(performance.to_midi())) == len(performance)

    return make, check


def _ids(real, vocabulary):
    def make(rng):
        ids = list(rng.choice(real))
        for _ in range(rng.choice([1, 3, 10, 400])):
            at = rng.randrange(len(ids) + 1)
            token = rng.choice([rng.randrange(-3, vocabulary + 3), rng.choice(ids or [0])])
            ids[at : at + rng.randrange(3)] = [token] * rng.choice([0, 1, 1, 1, 1, 30])
        return np.array(ids[rng.choice([0, 0, rng.randrange(len(ids) + 1)]) :], np.int16).tobytes()

    return make


def midi_decoder(folders):
    from ritornello.tokenization import MidiTokenizer

    tokenizers = [MidiTokenizer(notation) for notation in ("duration", "note-off")]

    def check(data):
        for tokenizer in tokenizers:
            try:
                performance = tokenizer.decode_music(np.frombuffer(data, np.int16))
                assert len(read_midi(performance.to_midi())) == len(performance)
            except NotationError as error:
                raise AssertionError("any ids must decode") from error

    return _ids(
        [one.encode(random_performance(seed)) for one in tokenizers for seed in range(10)], 664
    ), check


def abc_decoder(folders):
    from ritornello.tokenization import AbcTokenizer

    tokenizers = [AbcTokenizer(placement) for placement in ("GP", "SBCP")]
    real = [one.encode(random_abc(seed)) for one in tokenizers for seed in range(20)]
    return _ids(real, 179), lambda data: check_tune(tokenizers[0].decode_music(np.frombuffer(data, np.int16)))


TARGETS = {target.__name__: target for target in (abc_parser, midi_parser, abc_decoder, midi_decoder)}


def fuzz(target, seeds, folders=()):
    """Yields, for each seed, the input, what became of it, and the CPU seconds that it took."""
    make, check = TARGETS[target]([CASES, *folders])
    for seed in seeds:
        data, start = make(random.Random(seed)), time.process_time()
        try:
            check(data)
            outcome = "read"
        except NotationError:
            outcome = "refused"
        except Exception:
            outcome = traceback.format_exc()
        yield data, outcome, time.process_time() - start


def main(target, seconds, *folders):
    counts, spent, slowest = {"read": 0, "refused": 0, "failed": 0}, 0.0, 0.0
    first, start = random.randrange(2**40), time.process_time()
    for number, (data, outcome, took) in enumerate(fuzz(target, range(first, 2**41), [*map(Path, folders)])):
        if number > 200:  # compiling is over
            slowest = max(slowest, took)
            outcome = f"took {took:.1f} s" if took > 2 else outcome
        if outcome not in counts:
            Path(f"{target}-{counts['failed']}.failed").write_bytes(data)
            print(counts["failed"], outcome)
            outcome = "failed"
        counts[outcome] += 1
        spent = time.process_time() - start
        if spent > float(seconds) or counts["failed"] >= 10:
            break
    print(f"{target}: {counts} in {spent:.0f} CPU seconds; the slowest took {slowest:.2f} s")
    sys.exit(counts["failed"])


if __name__ == "__main__":
    main(*sys.argv[1:])
