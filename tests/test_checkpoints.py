"""The bundled models, as a user meets them."""

from pathlib import Path

import mido
import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from transformers import AutoModel, AutoTokenizer, pipeline

import ritornello
from ritornello.checkpoints import NAMES
from ritornello.notation import read_abc
from tests import plain_abc
from tests.music import tune

TWINKLE = "CC|GG|AA|G2|FF|EE|DD|C2||GG|FF|EE|D2|GG|FF|EE|D2||CC|GG|AA|G2|FF|EE|DD|C2|]"


@pytest.fixture(scope="module")
def compose():
    return pipeline("music-generation")


@pytest.mark.parametrize("name", NAMES)
def test_each_is_a_small_complete_folder_that_has_learnt_music(name):
    path = ritornello.checkpoint_path(name)
    assert sum(file.stat().st_size for file in Path(path).iterdir()) < 12e6
    assert name in Path(path, "README.md").read_text(encoding="utf-8")
    model = AutoModel.from_pretrained(path)
    ids = AutoTokenizer.from_pretrained(path)(tune(TWINKLE), return_tensors="pt")["input_ids"]
    shuffled = ids[:, torch.randperm(ids.shape[1], generator=torch.Generator().manual_seed(0))]
    assert model.dtype == torch.float32
    assert model(ids, labels=ids).loss < model(shuffled, labels=shuffled).loss / 2


def test_aaba_in_d(compose, tmp_path):
    [result] = compose(form="AABA", key="D", meter="6/8", seed=1)
    result["music"].save(tmp_path / "tune.mid")
    result["music"].save(tmp_path / "tune.abc")
    assert mido.MidiFile(tmp_path / "tune.mid").length == pytest.approx(32 * 1.5, abs=1.5)
    [saved] = read_abc(tmp_path / "tune.abc")
    a, again, b, last = plain_abc.section_texts(saved.abc)
    assert a == again == last and plain_abc.level(a, b) <= 4


@pytest.mark.filterwarnings("ignore:sections . and . came out")
def test_similarities_land_within_one_of_the_request(compose):
    levels = [2, 3, 4, 5, 6, 7, 8, 9] * 2
    results = compose([f"[SECS_2][BARS_8][SIM_{level}][BARS_8]" for level in levels], seed=0)
    found = [plain_abc.level(*plain_abc.section_texts(result["music"].abc)) for [result] in results]
    assert sum(abs(level - asked) <= 1 for level, asked in zip(found, levels, strict=True)) >= 15


def test_a_contrast_seldom_breaks_into_triplets(compose):
    results = compose(form="AB", key="G", meter="3/4", seed=0, num_return_sequences=40)
    pairs = [plain_abc.section_texts(result["music"].abc) for result in results]
    assert all(plain_abc.level(a, b) <= 4 for a, b in pairs)
    assert sum("(3" in b and "(3" not in a for a, b in pairs) <= 6


def test_a_section_seldom_loops_even_when_sampled_coldly(compose):
    results = compose(
        form="A", key="F", meter="2/4", chords=False, top_p=0.9, seed=0, num_return_sequences=320
    )
    sections = [plain_abc.section_texts(result["music"].abc)[0] for result in results]
    assert sum(len({bar.strip() for bar in section.split("|")}) <= 3 for section in sections) <= 15


def test_tunes_end_on_the_tonic(compose):
    tunes = [result["music"] for result in compose(form="A4", key="G", seed=0, num_return_sequences=10)]
    assert sum(music.to_performance().notes["pitch"][-1] % 12 == 7 for music in tunes) >= 8


def test_a_primed_letter_is_a_variation(compose):
    for result in compose(form="A4A'4", seed=0, num_return_sequences=6):
        assert 5 <= plain_abc.level(*plain_abc.section_texts(result["music"].abc)) <= 9


def test_an_unaided_tune_that_is_cut_short_says_so(compose):
    [result] = compose(
        "[SECS_2][BARS_8][SIM_4][BARS_8]L:1/8\nM:6/8\nK:D\n",
        constrained=False,
        do_sample=False,
        max_new_tokens=30,
    )
    assert (len(result["token_ids"]), result["finish_reason"]) in ((30, "length"), (30, "invalid"))


def test_a_long_piece_brings_passages_back_and_is_not_stuck_on_them():
    play = pipeline("music-generation", model=ritornello.checkpoint_path("music-transformer-pop"))
    again, distinct = [], []
    for result in play(seconds=200, num_return_sequences=6, seed=0):
        pitches = result["music"].notes["pitch"]
        long, short = (sliding_window_view(pitches, length) for length in (24, 4))
        again.append(1 - len(np.unique(long, axis=0)) / len(long))
        distinct.append(len(np.unique(short[-400:], axis=0)) / 400)
    assert np.mean(again) > 0.05 and np.mean(distinct) > 0.5


def test_a_piece_of_given_seconds_does_not_end_in_a_pile_of_notes():
    play = pipeline("music-generation", model=ritornello.checkpoint_path("music-transformer-pop"))
    for result in play(seconds=8, num_return_sequences=32, seed=0):
        assert result["music"].seconds <= 8.001
        assert (result["music"].notes["onset"] > 7.85).sum() <= 15
