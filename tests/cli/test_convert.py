"""Music through `ritornello convert`. Models are in the tests of modeling."""

from pathlib import Path

import music21
import pytest

from ritornello.notation import read_abc, read_midi, read_score
from tests.music import same_notes, tune

FIRST, SECOND = tune('"C"CD|EF|]'), tune('"G"GA|Bc|]')


@pytest.mark.parametrize("name", ["book.ABC", "book.txt"])
def test_a_tune_of_a_book_is_engraved_and_played(ritornello, capsys, name):
    Path(name).write_text(FIRST.abc + "\n" + SECOND.abc, encoding="utf-16")
    assert ritornello("convert", name, "a.mid") == f"error: {name} holds 2 tunes; choose one with --tune"
    assert ritornello("convert", name, "a.mid", "--tune", 2, "--accompaniment") == 0
    assert capsys.readouterr().err == f"Wrote a.mid from {name}, tune 2\n"
    assert same_notes(read_midi("a.mid"), SECOND.to_performance(chords=True))
    assert ritornello("convert", name, "-o", "a.html", "--tune", 1) == 0
    assert 'class="notehead"' in Path("a.html").read_text(encoding="utf-8")
    assert ritornello("inspect", name, "--tune", 2, "--no-tokens") == 0
    assert f"{name}, tune 2" in capsys.readouterr().out


def test_a_score_sounds_whole_and_is_written_by_its_top_voice(ritornello, capsys):
    chorale = music21.corpus.getWork("bach/bwv66.6")
    assert (ritornello("convert", chorale, "a.mid"), ritornello("convert", chorale, "a.abc")) == (0, 0)
    assert (
        len(read_midi("a.mid")) == len(read_score(chorale)) > 4 * len(read_abc("a.abc")[0].to_performance())
    )
    assert ["top voice" in line for line in capsys.readouterr().err.splitlines()] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.abc a.mid", "a.mid exists"),
        ("a.abc ./a.abc --force", "is an input"),
        ("a.mid a.abc --force", "a Performance is saved as"),
        ("a.abc a.pdf", "a Tune is saved as"),
        ("a.abc b.mid --heads 4", "is for a checkpoint"),
        ("tunesformer-folk out --tune 1", "are for music"),
    ],
)
def test_mistakes_lose_nothing(ritornello, arguments, message):
    FIRST.save("a.abc")
    SECOND.save("a.mid")
    assert message in ritornello("convert", *arguments.split())
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "a.abc": FIRST.abc.encode(),
        "a.mid": SECOND.to_midi(),
    }
