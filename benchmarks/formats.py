"""Reading and tokenizing beside MidiTok and music21: `python benchmarks/formats.py MIDI_FOLDER TUNEBOOK ...`.

Needs `pip install miditok`. Times are CPU seconds of one warm process, on a seeded sample of the MIDI files.
"""

import random
import sys
import time
from pathlib import Path

import miditok
import music21

from ritornello.notation import read_abc
from ritornello.tokenization import AbcTokenizer, MidiTokenizer


def rate(work, items):
    """Items a second, at the best of three passes after a first item."""
    work(items[0])
    times = []
    while len(times) < 3 and sum(times) < 5:
        start = time.process_time()
        for item in items:
            work(item)
        times.append(time.process_time() - start)
    return len(items) / min(times)


def show(what, ours, peer, theirs):
    print(f"{what}: {ours:,.0f} a second; {peer} {theirs:,.1f}; {ours / theirs:.1f}x")


def main(folder, *books):
    files = sorted(Path(folder).rglob("*.mid*"))
    files = random.Random(0).sample(files, min(60, len(files)))
    ours, theirs = MidiTokenizer(), miditok.TSD(miditok.TokenizerConfig(use_programs=True))
    show("MIDI files to ids", rate(ours, files), "MidiTok TSD", rate(theirs.encode, files))
    show(
        "Ids to MIDI files",
        rate(lambda ids: ours.decode_music(ids).to_midi(), [ours.encode(path) for path in files]),
        "MidiTok TSD",
        rate(lambda ids: theirs.decode(ids).dumps_midi(), [theirs.encode(path).ids for path in files]),
    )
    tokenizer = AbcTokenizer()

    def label(book):
        return tokenizer(
            [tune for tune in read_abc(book) if max(tune.form.bars) <= 32 and len(tune.form.bars) <= 8]
        )

    def parse(book):
        return music21.converter.parse(book, forceSource=True, storePickle=False)

    for book in books:
        tunes = len(read_abc(book))
        show(
            f"{Path(book).name}, tunes to labelled ids",
            tunes * rate(label, [book]),
            "music21, parsing alone",
            tunes * rate(parse, [book]),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
