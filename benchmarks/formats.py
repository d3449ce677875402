"""Reading and tokenizing, beside MidiTok and music21."""

import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.timing import Row, Work, rates
from ritornello.notation import read_abc
from ritornello.tokenization import AbcTokenizer, MidiTokenizer


def _over(function: Callable[[Any], Any], items: Sequence[Any]) -> Work:
    function(items[0])
    return lambda _: len(list(map(function, items)))


def midi(folders: Sequence[Path]) -> Iterator[Row]:
    """On a seeded sample of each folder's files, of about a megabyte."""
    import miditok

    ours, theirs = MidiTokenizer(), miditok.TSD()
    for folder in folders:
        files = sorted(folder.rglob("*.mid*"))
        mean = sum(path.stat().st_size for path in files) / len(files)
        files = random.Random(1).sample(files, min(round(1e6 / mean) + 1, 100, len(files)))
        fast, slow = rates(_over(ours, files), _over(theirs.encode, files))
        yield Row(f"MIDI to ids, {folder.name}", fast, "MidiTok TSD", slow, "files/s")
        fast, slow = rates(
            _over(lambda ids: ours.decode_music(ids).to_midi(), [ours.encode(path) for path in files]),
            _over(
                lambda ids: theirs.decode(ids).dumps_midi(),
                [[one.ids for one in theirs.encode(path)] for path in files],
            ),
        )
        yield Row(f"Ids to MIDI, {folder.name}", fast, "MidiTok TSD", slow, "files/s")


def abc() -> Iterator[Row]:
    import music21

    tokenizer, books = AbcTokenizer(), Path(music21.__file__).parent / "corpus"

    def label(book: Path) -> Any:
        return tokenizer(
            [tune for tune in read_abc(book) if max(tune.form.bars) <= 32 and len(tune.form.bars) <= 8]
        )

    def parse(book: Path) -> Any:
        return music21.converter.parse(book, forceSource=True, storePickle=False)

    for name, files in (
        ("files of one tune", sorted(books.glob("ryansMammoth/*.abc"))[100:110]),
        ("a book of 50", [books / "oneills1850" / "0051-0100.abc"]),
    ):
        each = sum(len(read_abc(path)) for path in files) / len(files)
        fast, slow = rates(_over(label, files), _over(parse, files), rounds=1)
        yield Row(
            f"ABC to labelled ids, {name}", each * fast, "music21, parsing alone", each * slow, "tunes/s"
        )
