import random
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from ritornello.notation import NotationError, parse_abc, read_abc
from ritornello.notation.rendering.engraving import score
from tests.music import random_abc, tune
from tests.notation.rendering.sight_reading import expected, find, read, words

JIG = "M:6/8\nL:1/8\nK:Edor"
ONE, VARIED, OTHER = "CDEF GABc|cBAG FEDC", "CDEF GABc|cBAG E2C2", "[gb]8|z8|^a8"


def picture(music):
    return ElementTree.fromstring(score(music).svg())


def test_the_reader_of_pictures_on_a_tune_worked_by_hand():
    seen = read(score(tune("\"Bb7\"f>c _B c'3-|c'z (3=FFF F2:|", JIG)).svg())
    sounds = [(*pitches, float(8 * length)) for bar, *_ in seen["bars"] for pitches, length, _ in bar]
    assert sounds == [(78, 1.5), (73, 0.5), (70, 1), (85, 3), (85, 1), (1,), *[(65, 2 / 3)] * 3, (65, 2)]
    assert [bar[1:] for bar in seen["bars"]] == [(True, ""), (False, ":|")]
    assert (seen["symbols"], seen["meters"]) == (["Bb7"], [(6, 8)])


@pytest.mark.parametrize(
    "body",
    [
        "B|:Bef gfe|1 gee e2B-:|2 Bee e3||",
        "|:A6-|[1,2 A3 B3|c6:|[3 A3 c3|]",
        "^G3 [K:Emin]G c2|[K:C]cf^c [K:Am]c3|[M:3/4]^A2 [M:2/4]A4|[K:Cb]FC z2|",
        "(2AB (4ABcd|(5:4ABcde z2|A2/3B2/3c2/3 (3z2B2c2|",
        "A5 z|z5 [EG]-|[EG]7/2 __B/ ^^F2|A/8B/8c/4 z/ A16|",
        "C,,2 E,2 G,2|C,6|",
        "[M:none]" + "^ABcd =efga " * 12 + "|]",
    ],
)
def test_hard_cases_are_drawn_as_they_are(body):
    music = tune(body, JIG)
    assert read(score(music).svg()) == expected(music)


@pytest.mark.parametrize("seed", range(15))
def test_random_tunes_are_drawn_as_they_are(seed):
    [music] = parse_abc(random_abc(seed))
    assert read(score(music).svg()) == expected(music)


def test_real_tunes_are_drawn_as_they_are(shared):
    rng = random.Random(0)
    for path in rng.sample(sorted((shared / "data/abc").rglob("*.abc")), 30):
        for music in read_abc(path, on_error=print)[:2]:
            assert read(score(music).svg()) == expected(music), path


@pytest.mark.parametrize(
    ("body", "labels"),
    [
        (f"{ONE}||{ONE}||{OTHER}||{ONE}|]", ["A", "A", "B", "A"]),
        (f"{ONE}||{VARIED}||{OTHER}||{VARIED}||CDEF GABc|c4 FEDC|]", ["A", "A'", "B", "A'", "A''"]),
        (f"G|:{ONE}:|:{OTHER}:|", ["", "A", "B"]),
        ("G|]", ["A"]),
    ],
)
def test_sections_are_labelled_by_their_levels(body, labels):
    music = tune(body, "M:4/4\nL:1/8\nK:C")
    assert music.labels == labels
    assert read(score(music).svg())["labels"] == [label for label in labels if label]


def test_each_section_starts_a_line_of_four_bars():
    music = tune("B|" + "Bef gfe|" * 8 + "|" + "g3 fed|" * 6 + "]", JIG)
    assert [len(find(line, "measure")) for line in find(picture(music), "system")] == [5, 4, 6]


def test_parts_are_written_out_in_their_order():
    music = tune("P:A\nC2|]\nP:B\nG2|]", "P:ABA\nM:2/4\nL:1/4\nK:C")
    assert [bar[0][0][0] for bar in read(score(music).svg())["bars"]] == [{60}, {67}, {60}]


def test_tempo_is_in_the_meters_beat_and_repeats_are_counted():
    drawn = picture(tune("|:A6::|[M:2/2][Q:1/4=90]A8|]", f"Q:3/8=110\n{JIG}"))
    assert [words(mark) for mark in find(drawn, "tempo")] == ["\ueca5 \uecb7 = 110", "\ueca3 = 45"]
    assert [words(mark) for mark in find(drawn, "dir")] == ["3 times"]


def test_a_tie_into_the_endings_reaches_both():
    drawn = picture(tune("|:A6-|1 A6:|2 A6|]", JIG))
    assert [sum(map(len, find(measure, "tie"))) for measure in find(drawn, "measure")] == [1, 0, 1]


def test_any_thread_draws_the_same_score(capfd):
    music = tune("Bef gfe|" * 8, JIG)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: score(music).svg(), range(4))) == {score(music).svg()}
    assert capfd.readouterr() == ("", "")


def test_too_long_a_tune_is_refused():
    with pytest.raises(NotationError, match="2,000 bars in a score"):
        score(tune("A2|" * 2001))
