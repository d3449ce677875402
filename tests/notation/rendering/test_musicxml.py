"""Saved MusicXML as another program draws it."""

import random
from xml.etree import ElementTree

import pytest

from ritornello.notation import parse_abc, read_abc
from ritornello.notation.scores.writer import musicxml_bytes
from tests.music import random_abc, tune
from tests.notation.rendering.sight_reading import drawn_from_musicxml, expected, read

HEADER = "M:4/4\nL:1/8\nK:D"


@pytest.mark.parametrize(
    "body",
    [
        '"D"=f2 f^g g=g "Bb/F"_B2|B8::"F#m"[=ce]2 c2 __B2 ^^F2:|',
        "A<B c<d (3^ABA (5:4A/B/c/d/e/|A2/3B2/3c2/3 z2 (3z2B2c2|[K:Bb]B5 =B3|]",
        "C,,2 E,2 G,4|]",
    ],
)
def test_hard_cases_are_drawn_as_they_are(body):
    music = tune(body, HEADER)
    assert read(drawn_from_musicxml(music)) == expected(music)


@pytest.mark.parametrize("seed", range(8))
def test_random_tunes_are_drawn_as_they_are(seed):
    [music] = parse_abc(random_abc(seed))
    assert read(drawn_from_musicxml(music)) == expected(music)


def test_real_tunes_are_drawn_as_they_are(shared):
    for path in random.Random(0).sample(sorted((shared / "data/abc").rglob("*.abc")), 15):
        for music in read_abc(path, on_error=print)[:1]:
            assert read(drawn_from_musicxml(music)) == expected(music), path


def test_beams_and_the_clef_worked_by_hand():
    score = ElementTree.fromstring(musicxml_bytes(tune("A,>B, C,<D, E,/F,/G, z [A,C]|]", HEADER)))
    assert [", ".join(beam.text for beam in note.iter("beam")) for note in score.iter("note")] == [
        *("begin", "continue, begin", "continue, end", "end"),
        *("begin, begin", "continue, end", "end", "", "", ""),
    ]
    assert score.findtext(".//clef/sign") == "F"
    score = ElementTree.fromstring(musicxml_bytes(tune("A<B c<d A>B c>d|]", HEADER)))
    hooks = [beam.text.split()[0] for beam in score.iterfind(".//beam[@number='2']")]
    assert hooks == ["forward", "forward", "backward", "backward"]
