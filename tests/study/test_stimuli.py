import shutil
from collections import Counter
from pathlib import Path

import pytest

from ritornello.notation import Performance, parse_abc
from ritornello.study import Design
from ritornello.study.stimuli import read_stimuli
from tests.evaluation.examples import melody
from tests.study.listening import SECTIONS


def names(folders):
    return Counter(stimulus.key[:2] for stimulus in read_stimuli(folders, Design())[0])


def test_folders_name_systems_and_corpora(folders):
    assert names(["walrus/", "quagga/pop"]) == {("walrus", "pop"): 3, ("walrus", "jazz"): 3, ("pop", ""): 3}
    assert names(["a/x=walrus", "a/y=quagga/pop", "b=quagga/pop"]) == {
        ("a", "x"): 6,
        ("a", "y"): 3,
        ("b", ""): 3,
    }
    shutil.move("walrus/pop", "lr=3")
    assert names(["lr=3", "lr=3/song0.mid"]) == {("lr=3", ""): 3, ("song0", ""): 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["walrus/pop", "quagga/pop"], "would both be named pop"),
        (["a=missing"], "no such file or folder: missing"),
        (["a="], "no such file or folder: a="),
        (["empty"], "nothing in empty can be played"),
        (["long.mid"], "lasts over 600 seconds"),
        ("walrus", "a list"),
    ],
)
def test_mistakes_are_named(folders, given, message):
    Path("empty").mkdir()
    melody([60, 62], 400).save("long.mid")
    with pytest.raises((ValueError, OSError), match=message):
        names(given)


def test_what_cannot_be_played_is_listed(folders):
    Path("walrus/broken.mid").write_text("?")
    Performance().save("walrus/empty.mid")
    shutil.copy("walrus/pop/song0.mid", "walrus/pop/song9.mid")
    stimuli, left_out = read_stimuli(["walrus"], Design())
    assert len(stimuli) == 6
    assert [Path(error.source).name for error in left_out] == ["broken.mid", "empty.mid", "song9.mid"]


def test_format_tempo_chords_and_lead_in_leave_no_mark(tmp_path):
    (tmp_path / "a.abc").write_text('X:1\nT:Real\nL:1/4\nQ:1/4=200\nK:C\nz2"C"CD|EFGA|\n')
    Performance([(7 + at / 2, pitch, 0.5, 80) for at, pitch in enumerate([60, 62, 64, 65])]).save(
        tmp_path / "b.mid"
    )
    one, other = read_stimuli([tmp_path], Design(seconds=3))[0]
    assert (
        one.clips[0].notes[["onset", "pitch"]].tolist()[:2] == [(0, 60), (0.5, 62)]
        and one.piece != other.piece
    )
    one, other = read_stimuli([tmp_path / "a.abc", tmp_path / "b.mid"], Design(seconds=1.75))[0]
    assert (one.piece, one.clips[0].seconds) == (other.piece, 1.75)
    assert one.clips[0].to_wav() == other.clips[0].to_wav()
    [accompanied], _ = read_stimuli([tmp_path / "a.abc"], Design(tempo=60, chords=True))
    assert accompanied.clips[0].seconds == 6 < len(accompanied.clips[0])


def test_pairs_of_sections_have_their_measured_levels(tmp_path):
    (tmp_path / "book.abc").write_text(SECTIONS + "\nX:2\nK:C\nCD|EF|]\n")
    pairs, left_out = read_stimuli([tmp_path], Design("similarity"))
    assert [pair.sections for pair in pairs] == [(2, 3), (2, 4), (3, 4)]  # the first is the upbeat
    levels = parse_abc(SECTIONS)[0].form.similarity
    assert [pair.level for pair in pairs] == [levels[2][1], levels[3][1], levels[3][2]]
    assert pairs[2].level >= 8 > pairs[0].level  # one character differs, of five or more
    assert [clip.notes["pitch"].tolist() for clip in pairs[0].clips] == [
        [60, 62, 64, 65, 71, 72],
        [60, 62, 64, 65],
    ]
    assert [error.cause for error in left_out] == ["fewer than two sections to compare"]
