import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from ritornello.study import Design
from tests.evaluation.examples import wandering
from tests.study.listening import code, rate


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: random.Random(0))
    monkeypatch.setattr(os, "fsync", lambda _: None)


def test_a_listener_hears_each_piece_once_and_can_come_back(start):
    study = start()
    first = rate(study, 1, most=5)
    waiting = study.next(code(1))
    assert study.next(code(1)) == waiting  # loading the page again skips nothing
    study = start()
    assert (study.next(code(1))["done"], study.next(code(1))["total"]) == (5, 12)
    study.answer(code(1), waiting["trial"], {"quality": 2}, 1)  # from a page that was open all along
    assert len({answer.key for answer in [*first, *rate(study, 1)]}) == 11
    assert len(study.answers) == 12
    assert code(1) not in Path("answers.jsonl").read_text()


def test_coverage_is_even_although_the_folders_are_not(start):
    for seed in range(40):
        wandering(100 + seed, 4).save(f"walrus/pop/more{seed}.mid")
    study = start(per_listener=8)
    for number in range(30):
        assert list(Counter(answer.key[:2] for answer in rate(study, number)).values()) == [2] * 4
    counts = Counter(answer.key for answer in study.answers)
    assert {count for key, count in counts.items() if key[:2] != ("walrus", "pop")} == {20}
    assert Counter(count for key, count in counts.items() if key[:2] == ("walrus", "pop")) == {1: 26, 2: 17}


def test_listeners_at_one_time_get_different_pieces(start):
    study = start(["walrus/pop"])
    assert len({study.next(code(number))["trial"] for number in range(3)}) == 3


def test_every_order_of_the_systems_is_as_likely(start):
    study = start(["a=walrus/pop", "b=quagga/pop"], per_listener=4)
    orders = Counter("".join(answer.system for answer in rate(study, number)) for number in range(600))
    assert len(orders) == 6
    assert sum((count - 100) ** 2 / 100 for count in orders.values()) < 15.09  # chi-squared, 5 degrees, 1%


def test_nobody_rates_more_than_their_share(start):
    study = start(per_listener=1)
    others = study.next(code(2))["trial"]
    rate(study, 1)
    study.answer(code(1), others, {"quality": 1}, 1)
    assert len(study.answers) == 1


def test_folders_may_change_between_runs(start):
    rate(start(), 1)
    Path("walrus/pop/song0.mid").rename("walrus/pop/renamed.mid")
    Path("walrus/pop/song1.mid").unlink()
    wandering(98, 4).save("walrus/pop/song2.mid")
    wandering(99, 4).save("quagga/pop/added.mid")
    with pytest.warns(UserWarning, match="changed or gone: 2"):
        study = start()
    assert {answer.file for answer in rate(study, 1)} == {"pop/song2.mid", "pop/added.mid"}
    assert len(study.answers) == 14


def test_a_renamed_system_is_not_split_in_two(start):
    rate(start(), 1)
    shutil.move("walrus", "seal")
    with pytest.raises(
        ValueError, match="pieces of seal under the name walrus; give their folder as walrus=FOLDER"
    ):
        start(["seal", "quagga"])
    assert rate(start(["walrus=seal", "quagga"]), 1) == []


@pytest.mark.parametrize(
    "design", [Design("thesis"), Design("quality", seconds=5), Design("quality", chords=True)]
)
def test_after_the_first_answer_another_design_needs_another_file(start, design):
    start(design=design)
    rate(start(), 1, most=1)
    before = Path("answers.jsonl").read_bytes()
    with pytest.raises(ValueError, match="cannot be pooled"):
        start(design=design)
    assert Path("answers.jsonl").read_bytes() == before
    assert len(start().answers) == 1
