import subprocess
import sys

import pytest

from ritornello.notation import NotationError, read_corpus, to_performance
from tests.music import random_abc, random_performance


def test_everything_is_read_or_named(tmp_path):
    deep = tmp_path / "my tunes [2]" / "練習"
    deep.mkdir(parents=True)
    (deep / "BOOK.ABC").write_text(random_abc(1) + "\nX:2\nK:Q\nC\n\n" + random_abc(2))
    (deep / "loop").symlink_to(tmp_path)
    (deep / "gone.mid").symlink_to(tmp_path / "nowhere")
    random_performance(0).save(tmp_path / "été.Midi")
    for name in ("page.mid", "empty.mid", "._été.Midi", "notes.txt"):
        (tmp_path / name).write_text("" if name == "empty.mid" else "<html>")

    pieces, report = read_corpus(tmp_path)
    assert [path.name for path, _ in pieces] == ["été.Midi", "BOOK.ABC", "BOOK.ABC"]
    assert report.causes == {"not a MIDI file: no MThd header": 2, "unknown key": 1, "cannot be opened": 1}
    assert str(report).startswith("3 read, 4 left out")
    assert all(name in str(report) for name in ("page.mid", "empty.mid", "gone.mid", "BOOK.ABC, tune X:2"))


def test_a_book_is_never_taken_for_its_first_tune(tmp_path):
    (tmp_path / "book.abc").write_text(random_abc(1) + "\n" + random_abc(2))
    with pytest.raises(NotationError, match="it holds 2"):
        to_performance(tmp_path / "book.abc")


def test_notation_needs_no_torch():
    program = (
        "import sys, ritornello.notation; assert not {'torch', 'transformers', 'music21'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_real_tunebooks_are_read(shared):
    _, report = read_corpus(shared / "data/abc/oneills1850")
    assert report.read > 0.99 * 1992
