from collections import Counter

import datasets
import numpy as np
import pytest
import torch
from transformers import pipeline, set_seed
from transformers.pipelines.pt_utils import KeyDataset

from ritornello.generation.sampling import Sampler
from ritornello.generation.writer import Writer
from tests import tiny
from tests.music import random_performance

PROMPTS = ["[SECS_1][BARS_1]", "[SECS_1][BARS_2]", "[SECS_1][BARS_4]"]


@pytest.fixture(scope="module")
def compose():
    return tiny.composer()


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        tuple,
        iter,
        lambda prompts: datasets.Dataset.from_dict({"prompt": prompts}),
        lambda prompts: datasets.Dataset.from_dict({"text": prompts})["text"],
        lambda prompts: KeyDataset(datasets.Dataset.from_dict({"text": prompts}), "text"),
    ],
)
def test_each_input_of_a_batch_gets_its_own_results(compose, wrap):
    results = compose(wrap(PROMPTS), num_return_sequences=2, batch_size=3, seed=0)
    assert [[result["music"].form.bars for result in each] for each in results] == [
        [[1]] * 2,
        [[2]] * 2,
        [[4]] * 2,
    ]


def test_no_inputs_give_no_results(compose):
    assert compose([]) == []


def test_seeds(compose):
    def ids(**options):
        return [result["token_ids"] for result in compose(PROMPTS[1], num_return_sequences=2, **options)]

    state = torch.get_rng_state()
    assert ids(seed=1) == ids(seed=1) == ids(seed=1, batch_size=1) != ids(seed=2)
    assert torch.equal(state, torch.get_rng_state())
    assert ids(seed=1)[0] != ids(seed=1)[1]
    assert ids(do_sample=False) == ids(top_k=1)
    set_seed(3)
    first, second = ids(), ids()
    set_seed(3)
    assert ids() == first != second


def test_token_ids_are_the_new_tokens_only(compose):
    prompt = "[SECS_1][BARS_2]L:1/8\nM:2/4\nK:G\n GA Bc |"
    [result] = compose(prompt, seed=0)
    assert (
        compose.tokenizer.decode_music(compose.tokenizer.encode(prompt) + result["token_ids"])
        == result["music"]
    )


@pytest.mark.parametrize("more", [{}, {"top_k": 4}])
def test_sampling_follows_the_tempered_nucleus(more):
    sampler, random = Sampler({"temperature": 0.5, "top_p": 0.9} | more), np.random.default_rng(0)
    logits, allowed = np.log(np.float32([16, 100, 8, 4, 1])) / 2, np.array([0, 2, 3, 4])
    counts = Counter(sampler.pick(Writer([]), logits, allowed, random) for _ in range(3000))
    assert {token: count / 3000 for token, count in counts.items()} == pytest.approx(
        {0: 4 / 7, 2: 2 / 7, 3: 1 / 7}, abs=0.03
    )


@pytest.mark.parametrize("options", [{}, {"form": "AB"}])
def test_unaided_noise_is_no_tune(compose, options):
    [result] = compose(constrained=False, max_new_tokens=200, seed=0, **options)
    assert (result["music"], result["finish_reason"]) == (None, "invalid")


def test_unaided_sampling_is_the_models_own(compose):
    [result] = compose(PROMPTS[0], constrained=False, do_sample=False, max_new_tokens=20)
    plain = compose.model.generate(
        **compose.tokenizer(PROMPTS[0], return_tensors="pt"), do_sample=False, max_new_tokens=20
    )
    assert result["token_ids"] == plain[0, 3:].tolist()


def test_a_primer_in_any_form(tmp_path):
    play, piece = tiny.player(), random_performance(0)
    piece.save(tmp_path / "a.mid")
    for primer in (piece, tmp_path / "a.mid", str(tmp_path / "a.mid"), piece.to_midi()):
        [result] = play(primer, primer_tokens=40, max_new_tokens=12, min_new_tokens=12, seed=0)
        assert (len(result["token_ids"]), result["finish_reason"]) == (12, "length")
        assert np.allclose(result["music"].notes["onset"][:8], piece.notes["onset"][:8], atol=0.006)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 5}, "for a Music Transformer"),
        ({"from": "AB"}, "unknown keyword"),
        ({"num_return_sequences": 0}, "1 or more"),
        ({"num_beams": 4}, "beam"),
        ({"temperature": 0}, "temperature"),
    ],
)
def test_bad_keywords(compose, options, message):
    with pytest.raises(ValueError, match=message):
        compose(**options)


def test_a_saved_pipeline_loads_with_no_trust_flag_and_keeps_keywords_given_at_loading(tmp_path):
    tiny.composer("SP").save_pretrained(tmp_path)
    loaded = pipeline("music-generation", model=tmp_path, form="A2", num_return_sequences=2)
    assert loaded.tokenizer.placement == "SP"
    assert [result["music"].form.bars for result in loaded()] == [[2], [2]]


def test_a_notebook_shows_results_as_scores_with_players(compose):
    results = compose(form="A1", num_return_sequences=2, seed=0)
    assert results._repr_html_().count("<audio") == 2 * results[0]._repr_html_().count("<audio") == 2
    assert compose(constrained=False, max_new_tokens=5, seed=0)._repr_html_() is None
