"""The rules alone, with dice in place of a model, so that many requests can be tried."""

import random
import re
import warnings

import pytest

from ritornello.generation.request import read_request
from ritornello.generation.tune_writer import TuneWriter
from ritornello.tokenization import AbcTokenizer
from ritornello.tokenization.control_codes import PLACEMENTS
from tests import plain_abc

TOKENIZERS = [AbcTokenizer(placement) for placement in PLACEMENTS]
OPENINGS = [
    "G",
    "D|",
    "D|G2",
    "GA Bc|",
    "GA Bc|^d2-",
    '"Am"A2 [ce]2-|',
    "D|GA Bc|d3||",
    "|:GA Bc|",
    "G4|A4||G4|A",
    "|:G4|1 A4:|2 B4||",
    "G4|(3ABc",
    'D|"D7"',
    'G4|A4||"C"',
    "D|G4|A3D|G4|",
]


def random_request(rng):
    kind, options = rng.random(), {"chords": rng.choice([None, None, True, False])}
    text, count = "", rng.randint(1, 4)
    if kind < 0.45:
        options["form"] = "".join(
            rng.choice(["A", "A", "A'", "B"]) + str(rng.choice([2, 2, 2, 1, 3])) for _ in range(count)
        )
    elif kind < 0.9:
        sections = (
            f"[SIM_{rng.choice([2, 4, 7, 10])}]" * at + f"[BARS_{rng.choice([1, 2, 3, 3])}]"
            for at in range(rng.randint(0, count))
        )
        text = f"[SECS_{count}]" + "".join(sections)
    if rng.random() < 0.5:
        return text + "M:2/4\nL:1/8\nK:D\n" + rng.choice(OPENINGS), options
    return text, options | {
        "meter": rng.choice([None, "3/4", "5/16", "12/8"]),
        "key": rng.choice([None, "F#min"]),
    }


def check(seed):
    """Whether the request was possible. If so, the tune must be all that was asked, within its limit."""
    rng = random.Random(seed)
    (text, options), tokenizer = random_request(rng), rng.choice(TOKENIZERS)
    try:
        request = read_request(text, **options)
    except ValueError:
        return False
    with pytest.raises(ValueError, match="needs room") as caught:
        TuneWriter(tokenizer, request, -99)
    limit = int(re.search(r"room for (-?\d+)", str(caught.value))[1]) + rng.choice([0, 1, 3, 10, 40, 150])
    writer = TuneWriter(tokenizer, request, limit, resample=rng.random() < 0.7)
    steps, token = writer.steps(), None
    with pytest.raises(StopIteration), warnings.catch_warnings(action="ignore"):
        while True:
            token = rng.choice(steps.send(token))
    result = writer.result()

    music, asked = result["music"], request.asked
    assert len(result["token_ids"]) <= limit
    assert tokenizer.decode_music(writer.ids) == music
    assert len(music.form.bars) == (asked.sections or len(music.form.bars))
    assert asked.full_bars or music.form.bars[: len(asked.bars)] == asked.bars
    if not re.search(r"[:\[]", music.abc.split("K:")[1]):
        lengths = plain_abc.bar_lengths(music.abc)
        given = 0 if asked.full_bars else len(request.opening.sections)  # codes keep a given section as it is
        assert all(map(plain_abc.is_filled, lengths[given:]))
        assert not asked.full_bars or list(map(sum, lengths)) == asked.bars
    for levels, found in zip(asked.levels, music.form.similarity, strict=False):
        assert all(level == 10 for wanted, level in zip(levels, found, strict=True) if wanted.start == 10)
    return True


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_random_requests_under_tight_limits(first):
    assert sum(map(check, range(first, first + 100))) > 50
