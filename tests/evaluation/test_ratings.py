"""All the ratings here are made up, to be worked by hand."""

import csv
import io
import json
import math
import random

import pytest

from ritornello.evaluation import Rating, format_ratings, summarize_ratings

VALUES = {("a", "pop"): [5, 4, 3], ("b", "pop"): [1, 2], ("a", "jazz"): [2, 2], ("b", "jazz"): [2]}
RATINGS = [
    Rating(f"nobody {at}", "quality", value, *names)
    for names, values in VALUES.items()
    for at, value in enumerate(values)
]


def test_means_and_tests_by_hand():
    summary = summarize_ratings(RATINGS)
    assert [
        (row["corpus"], row["system"], row["count"], row["listeners"], row["mean"])
        for row in summary["means"]
    ] == [
        (None, "a", 5, 3, 16 / 5),
        (None, "b", 3, 2, 5 / 3),
        ("jazz", "a", 2, 2, 2),
        ("jazz", "b", 1, 1, 2),
        ("pop", "a", 3, 3, 4),
        ("pop", "b", 2, 2, 1.5),
    ]
    overall, jazz, pop = summary["tests"]
    # 5, 4 and 3 beat all three of b; each 2 beats one and ties with two. Four of the eight values are tied.
    deviation = math.sqrt(5 * 3 / 12 * (9 - (4**3 - 4) / (8 * 7)))
    p = math.erfc((13 - 7.5 - 0.5) / deviation / math.sqrt(2))
    assert (overall["u"], overall["p"]) == (13, pytest.approx(p))
    assert (jazz["u"], jazz["p"]) == (1, 1)
    assert (pop["u"], pop["p"]) == (6, pytest.approx(2 / 10))  # 2 of the 10 ways to choose three of five
    assert [test["p_adjusted"] for test in summary["tests"]] == pytest.approx([0.3, 1, 0.3])
    assert summary["levels"] == summary["correlations"] == []
    assert summarize_ratings(random.Random(0).sample(RATINGS, len(RATINGS))) == summary


def test_correlations_by_hand():
    pairs = [(0, 1), (0, 3), (5, 2), (5, 4), (10, 3), (10, 5)]
    summary = summarize_ratings(Rating("nobody", "similarity", value, "a", level=at) for at, value in pairs)
    assert [(row["level"], row["mean"]) for row in summary["levels"]] == [(0, 2), (5, 3), (10, 4)]
    [row] = summary["correlations"]
    r = 20 / math.sqrt(100 * 10)
    assert (row["pearson"], row["pearson_of_means"]) == pytest.approx((r, 1))
    assert row["p"] == pytest.approx(1 - r * (3 - r**2) / 2)  # Student's t with four degrees of freedom
    assert row["spearman"] == pytest.approx(10 / math.sqrt(16 * 17))


@pytest.mark.parametrize(
    "pairs", [[], [(1, 1)], [(1, 1), (2, 2)], [(1, 3), (2, 3), (3, 3)], [(4, 1), (4, 2), (4, 3)]]
)
@pytest.mark.filterwarnings("error")
def test_too_little_gives_no_figure_rather_than_a_false_one(pairs):
    summary = summarize_ratings(Rating("nobody", "similarity", value, "a", level=at) for at, value in pairs)
    assert json.loads(format_ratings(summary, "json")) == summary
    assert [row["pearson"] for row in summary["correlations"]] == [None] * bool(pairs)
    assert ("none" in format_ratings(summary)) == bool(pairs)


def test_names_stay_text_in_csv():
    summary = summarize_ratings([Rating("x", "quality", 1, '=1+1,"'), Rating("x", "quality", 2, "b")])
    rows = list(csv.DictReader(io.StringIO(format_ratings(summary, "csv"))))
    assert [(row["table"], row["system"], row["mean"], row["u"]) for row in rows] == [
        ("means", "'=1+1,\"", "1.0", ""),
        ("means", "b", "2.0", ""),
        ("tests", "'=1+1,\"", "", "0.0"),
    ]
