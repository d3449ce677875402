import pytest

from ritornello.evaluation import form_accuracy, measure
from ritornello.notation import NotationError, parse_abc
from tests.evaluation.examples import melody

A, VARIED, B = "CDEF|GABc||", "CDEF|GAGE||", "g2e2|f4||"
MEASURES = ("bar_length", "bar_number", "section_number", "similarity")


def abc(body):
    return "M:4/4\nL:1/4\nK:C\n" + body


def scores(body, form):
    result = form_accuracy(abc(body), form)
    return [result[name] for name in MEASURES]


@pytest.mark.parametrize(
    ("body", "share"),
    [
        ("CDEF|GABc||", 1),
        ("CDEF|GAB|CDEFG|C4||", 2 / 4),
        ("G|CDEF|GAB||", 1),
        ("G|CDEF|GA||", 2 / 3),
        ("CDEF|GAB||", 1 / 2),
        ("CDEF|GAB||c|CDEF|C4||", 1),  # the next section's upbeat completes it
        ("G|:CDEF|GAB:|", 1),
        ("|:G|CDEF|1GAB:|2c3||", 1),
        ("|:G|CDEF|1GAB|c3:|2c2||", 3 / 5),
        ("G|CDEF|GAB|c3||", 3 / 4),  # only a last bar may be short
        ("|:CDEF|GA[1Bc:|2c2||", 1),  # the endings start in the middle of a bar
        ("|:CDEF|GA[1Bc:|2c||", 3 / 4),
        ("CDEFG|C4||", 1 / 2),
        ("CD||", 0),
        ("CDEF|[M:3/4]CDE|CDEF||", 2 / 3),
        ("(3CDE F2|z4||", 1),
    ],
)
def test_bar_length(body, share):
    assert scores(body, None) == [pytest.approx(share), None, None, None]


def test_free_meter_has_no_bar_length():
    assert form_accuracy("L:1/4\nK:C\nCDE|FG||")["bar_length"] is None


def test_letters():
    assert scores(A + A + B + VARIED, "A2A2B2A'2") == [1, 1, 1, 1]
    assert scores(A + A + B + A, "A2A2B3A'2") == [1, 3 / 4, 1, 4 / 6]
    assert scores(A + A, "A2A2B2") == [1, 2 / 3, 0, 1 / 3]
    assert scores(A + A + A, "A2A2") == [1, 1, 0, 1]


def test_letters_count_as_a_musician_and_codes_as_written():
    assert scores("G|CDEF|GAB||", "A2")[1] == scores("G|CDEF|GAB||", "[SECS_1][BARS_3]")[1] == 1
    assert scores("G|CDEF|GAB||", "A3")[1] == scores("G|CDEF|GAB||", "[SECS_1][BARS_2]")[1] == 0
    endings = "|:G|CDEF|1GAB:|2GFE||"
    assert scores(endings, "A2A'2") == [1, 1, 1, 1]
    assert scores(endings, "[SECS_1][BARS_4]") == [1, 1, 1, None]


def test_only_what_is_asked_is_measured():
    assert scores(A + B, "[SECS_2]") == [1, None, 1, None]
    assert scores(A + B, "[BARS_2]") == [1, 1, None, None]


def test_the_mean_level_for_each_level_asked():
    # Two characters in some twenty differ in the variation: level 9.
    forms = [f"[SECS_2][BARS_2][SIM_{level}][BARS_2]" for level in (10, 10, 3)]
    result = measure("form_accuracy", [abc(A + A), abc(A + VARIED), abc(A + VARIED)], forms)
    assert result["similarity_by_level"] == {3: 9, 10: 9.5}
    assert result["similarity_values"] == [1, 0, 0]


def test_failed_predictions_count_against_the_mean(tmp_path):
    [tune] = parse_abc(abc(A + B))
    tune.save(tmp_path / "a.abc")
    good = [tune, tune.abc, tune.abc.encode(), tmp_path / "a.abc", str(tmp_path / "a.abc")]
    bad = [None, "", "garbage", "x" * 5000 + "\0", "K:C\n>C|", b"\xff\x00", melody([60]), tune.to_midi()]
    result = measure("form_accuracy", good + bad, "A2B2")
    for name in MEASURES:
        assert result[f"{name}_values"] == [1] * len(good) + [0] * len(bad)
    assert len(result["failures"]) == len(bad)
    assert not result["left_out"]


def test_mistakes_of_the_caller_are_errors():
    with pytest.raises(ValueError, match="a form is"):
        measure("form_accuracy", [abc(A)], ["A?"])
    with pytest.raises(ValueError, match="2 predictions but 1 references"):
        measure("form_accuracy", [abc(A), abc(A)], ["A"])
    with pytest.raises(FileNotFoundError):
        measure("form_accuracy", ["missing.abc"], "A")
    with pytest.raises(NotationError, match="not written music"):
        form_accuracy(melody([60]), "A")
