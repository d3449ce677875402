import os
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from transformers import (
    AutoModel,
    GPT2Config,
    GPT2LMHeadModel,
    TemperatureLogitsWarper,
    TopPLogitsWarper,
    pipeline,
)

import ritornello
from ritornello.generation import MusicGenerationPipeline, drawing
from ritornello.generation.fast import intrinsics, runner
from ritornello.generation.fast.export import export
from ritornello.tokenization import AbcTokenizer
from tests import tiny


def stock_gpt2():
    config = GPT2Config(vocab_size=179, n_layer=2, n_embd=42, n_head=2, initializer_range=0.2)
    config.scale_attn_by_inverse_layer_idx = True
    return GPT2LMHeadModel(config).eval()


MODELS = {
    "tunesformer": tiny.tunesformer,
    "stock GPT-2 of odd sizes": stock_gpt2,
    "music-transformer": lambda: tiny.music_transformer(max_position_embeddings=70, hidden_act="relu2"),
    "as in the thesis": lambda: tiny.music_transformer(
        absolute_positions=True, norm_first=False, hidden_act="relu"
    ),
    "bundled": lambda: AutoModel.from_pretrained(ritornello.checkpoint_path("tunesformer-folk")),
}


def fast_logits(model, ids, precision):
    program = export(model, precision)
    assert program.matrices.dtype == precision
    run = runner.Runner(program, model.config.max_position_embeddings, len(ids))
    tokens = [
        (row[at], at, sequence) for at in range(ids.shape[1]) for sequence, row in enumerate(ids.tolist())
    ]
    return torch.tensor(run(tokens)).unflatten(0, (-1, len(ids))).transpose(0, 1)


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_logits_are_the_models(name):
    torch.manual_seed(0)
    model, ids = MODELS[name](), torch.randint(32, 128, (3, 150))
    expected = model(ids).logits
    torch.testing.assert_close(fast_logits(model, ids, "float32"), expected, atol=1e-4, rtol=1e-4)
    rounded = fast_logits(model, ids, "int8").log_softmax(-1)
    assert (expected.softmax(-1) * (expected.log_softmax(-1) - rounded)).sum(-1).mean() < 0.002


def test_neither_the_batch_nor_the_threads_change_a_token(monkeypatch):
    model, ids = tiny.music_transformer(), torch.randint(128, (5, 40))
    alone = torch.cat([fast_logits(model, row[None], "int8") for row in ids])
    monkeypatch.setattr(runner, "_PRODUCTS_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert torch.equal(fast_logits(model, ids, "int8"), alone)


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 1), (1, 0.9), (0.7, 0.5), (2, 0.95), (1, 0)])
def test_a_draw_has_the_probabilities_of_the_stock_warpers(temperature, top_p):
    rng = np.random.default_rng(0)
    for size in (1, 2, 30, 400):
        scores, allowed = rng.normal(0, 2, 664).astype("f"), rng.permutation(664)[:size]
        masked = torch.full((1, 664), -torch.inf)
        masked[0, allowed] = torch.tensor(scores[allowed])
        warped = TopPLogitsWarper(top_p)(None, TemperatureLogitsWarper(float(temperature))(None, masked))
        draws = [
            drawing.draw(scores, allowed, float(temperature), float(top_p), u) for u in np.arange(2000) / 2000
        ]
        expected = warped.softmax(-1)[0].numpy()
        np.testing.assert_allclose(np.bincount(draws, minlength=664) / 2000, expected, atol=6e-4)
        assert expected[draws].all()


def test_the_default_samples_the_distribution_of_the_model():
    compose, prompt = tiny.composer(), "[SECS_1]"
    results = compose(prompt, constrained=False, max_new_tokens=1, num_return_sequences=3000, top_p=1, seed=0)
    counts = Counter(result["token_ids"][0] for result in results)
    with torch.no_grad():
        logits = compose.model(**compose.tokenizer(prompt, return_tensors="pt")).logits[0, -1].double()
    order = logits.argsort().tolist()
    observed = np.add.reduceat([counts[token] for token in order], range(0, 179, 20))
    expected = np.add.reduceat(3000 * logits.softmax(-1)[order].numpy(), range(0, 179, 20))
    assert chisquare(observed, expected).pvalue > 0.001


@pytest.mark.parametrize(
    ("make", "request_"), [(tiny.composer, {"form": "A2B2A2"}), (tiny.player, {"max_new_tokens": 60})]
)
def test_in_float32_both_paths_write_the_same_music(make, request_, recwarn):
    write = make()
    fast, plain = (
        write(**request_, seed=1, num_return_sequences=2, **path)
        for path in ({"precision": "float32"}, {"fast": False})
    )
    assert [one["token_ids"] for one in fast] == [one["token_ids"] for one in plain]


def train(model):
    model(torch.arange(40, 80)[None], labels=torch.arange(40, 80)[None]).loss.backward()
    torch.optim.Adam(model.parameters(), 0.1).step()


def first_block(model):
    return model.transformer.h[0]


EDITS = {
    "training": train,
    "through data": lambda model: first_block(model).mlp.c_proj.weight.data.mul_(-3),
    "through numpy": lambda model: first_block(model).mlp.c_proj.weight.detach().numpy().fill(0),
    "a setting": lambda model: setattr(first_block(model).ln_2, "eps", 10.0),
    "a layer that the kernels have": lambda model: setattr(
        first_block(model).mlp, "act", torch.nn.Identity()
    ),
    "a layer that they lack": lambda model: setattr(first_block(model).mlp, "act", torch.nn.Softplus()),
    "a layer that works in place": lambda model: setattr(
        first_block(model).mlp, "act", torch.nn.ELU(9, True)
    ),
    "a hook": lambda model: first_block(model).mlp.register_forward_hook(lambda *call: -call[2]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_model_never_generates_from_its_old_export(edit):
    compose = tiny.composer()
    options = {"constrained": False, "max_new_tokens": 30, "seed": 0, "suppress_tokens": [3]}
    before = compose(precision="float32", **options)[0]["token_ids"]
    EDITS[edit](compose.model)
    after = compose(precision="float32", **options)[0]["token_ids"]
    assert before != after == compose(fast=False, **options)[0]["token_ids"]


class Scaled(torch.nn.Module):
    """Keeps its settings as the adapters of `peft` do."""

    def __init__(self):
        super().__init__()
        self.active, self.scales = ["first"], {"first": 1.0, "second": -1.0}

    def forward(self, x):
        return x * self.scales[self.active[0]]


@torch.no_grad()
def test_the_export_follows_settings_in_lists_and_dicts():
    model, ids, layer = tiny.tunesformer(), torch.arange(40, 50)[None], Scaled()
    first_block(model).mlp.act = layer
    for edit in (
        lambda: None,
        lambda: layer.active.insert(0, "second"),
        lambda: layer.scales.update(second=2),
    ):
        edit()
        torch.testing.assert_close(
            fast_logits(model, ids, "float32"), model(ids).logits, atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["stock GPT-2 of odd sizes", "music-transformer", "as in the thesis"])
@torch.no_grad()
def test_a_model_in_half_precision_takes_the_fast_path(name, dtype):
    torch.manual_seed(0)
    model, ids = MODELS[name]().to(dtype), torch.randint(32, 128, (1, 20))
    found = fast_logits(model, ids, "float32")
    torch.testing.assert_close(found, model.float()(ids).logits, atol=1e-4, rtol=1e-4)


def test_the_default_device_does_not_matter():
    options = {"max_new_tokens": 9, "seed": 0, "top_k": 9, "repetition_penalty": 2, "precision": "float32"}
    expected, play = tiny.player()(**options), tiny.player()
    with torch.device("meta"):
        assert play(**options)[0]["token_ids"] == expected[0]["token_ids"]


def test_a_thread_may_go_on_after_the_main_one_has_ended(monkeypatch):
    model, ids = tiny.music_transformer(), torch.arange(40)[None]
    expected = fast_logits(model, ids, "int8")
    monkeypatch.setattr(runner, "_PRODUCTS_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    assert torch.equal(fast_logits(model, ids, "int8"), expected)


@pytest.mark.parametrize("unused", [{"temperature": 0}, {"typical_p": 0.1}])
def test_greedy_decoding_ignores_the_keywords_of_sampling(unused):
    play = tiny.player()
    plain, given = (play(do_sample=False, max_new_tokens=9, **more)[0]["token_ids"] for more in ({}, unused))
    assert plain == given


def test_the_kernels_suit_the_processor_that_numba_compiles_for():
    code = "import runpy, sys; print(runpy.run_path(sys.argv[1])['TILE'])"
    for features, tile in (("+avx2,+fma", 2), ("+avx512f,+avx512bw", 4)):
        environment = os.environ | {"NUMBA_CPU_FEATURES": features}
        assert (
            int(subprocess.check_output([sys.executable, "-c", code, intrinsics.__file__], env=environment))
            == tile
        )


def test_an_unchanged_model_is_exported_once_and_left_as_it_was():
    model = tiny.tunesformer(resid_pdrop=0.5).train()
    compose = MusicGenerationPipeline(model, AbcTokenizer())
    model.train().lm_head.eval()
    state = torch.get_rng_state()
    assert compose(form="A1", seed=0) == compose(form="A1", seed=0)
    assert model.training and not model.lm_head.training and torch.equal(state, torch.get_rng_state())
    assert export(model.eval(), "int8") is export(model, "int8")


@torch.no_grad()
def test_a_model_that_int8_would_spoil_runs_in_float32():
    model = tiny.tunesformer()
    layer = first_block(model).mlp.c_fc
    first_block(model).ln_2.weight[0], first_block(model).ln_2.bias[0], layer.weight[0] = 0, 0, 1000
    assert export(model, "int8").matrices.dtype == np.float32


def test_a_damaged_or_unwritable_cache_and_two_processes_at_once_are_harmless(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "twice.py").write_text(
        "from ritornello.notation.compiling import compiled\n@compiled()\ndef twice(x):\n    return 2 * x\n"
    )
    (tmp_path / "file").touch()
    blocked = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(tmp_path / "file" / "cache"))

    def start(value):
        code = f"from twice import twice; print(twice({value}), sum(twice.stats.cache_hits.values()))"
        command = [sys.executable, "-B", "-c", code]
        return subprocess.Popen(
            command, cwd=source, env=os.environ | blocked, stdout=subprocess.PIPE, text=True
        )

    def both():
        return [process.communicate()[0].split() for process in [start(2), start(0.25)]]

    assert both() == [["4", "0"], ["0.5", "0"]]
    cache = source / "__pycache__"
    damaged = next(cache.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-9] + bytes(9))
    (four, hit), (half, other_hit) = both()
    assert (four, half, sorted(hit + other_hit)) == ("4", "0.5", ["0", "1"])
    shutil.rmtree(cache)
    cache.touch()  # no folder can be made here, not even by root
    assert start(2).communicate()[0].split() == ["4", "0"]


def test_the_process_that_compiles_gives_the_logits_of_those_that_read_its_cache(tmp_path):
    code = """
import hashlib, ritornello, transformers
from ritornello.generation.fast import export, kernels, runner
model = transformers.AutoModel.from_pretrained(ritornello.checkpoint_path("music-transformer-pop"))
logits = runner.Runner(export.export(model, "int8"), 300, 1)([(at * 7 % 200, at, 0) for at in range(300)])
print(hashlib.sha256(logits.tobytes()).hexdigest(), sum(kernels.run.stats.cache_hits.values()))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()
        for _ in range(2)
    )
    assert (first[1], second[1]) == ("0", "1")
    assert first[0] == second[0]


@pytest.mark.filterwarnings("ignore:sections . and . came out")
@pytest.mark.parametrize(
    ("make", "asked"),
    [
        (lambda: pipeline("music-generation"), {"form": "A4B4A'4"}),
        (lambda: tiny.composer(n_positions=64), {"form": "A4B4"}),
        (lambda: tiny.player(max_position_embeddings=48), {"max_new_tokens": 150, "temperature": 0.2}),
    ],
)
def test_guessing_ahead_saves_passes_and_changes_no_token(make, asked, monkeypatch):
    write, run, passes, found = make(), runner.Runner.__call__, [], []
    write(**asked)
    monkeypatch.setattr(
        runner.Runner, "__call__", lambda self, tokens: passes.append(large) or run(self, tokens)
    )
    for large in (0, 2**40):
        monkeypatch.setattr("ritornello.generation.fast.decoder._LARGE", large)
        found.append([one["token_ids"] for one in write(seed=0, num_return_sequences=3, **asked)])
    assert found[0] == found[1]
    assert passes.count(0) <= passes.count(2**40) * (0.9 if "A'" in asked.get("form", "") else 1)
