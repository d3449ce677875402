"""The pipeline and plain `generate`, beside stock GPT-2 and llama.cpp.

Our tokens are those delivered: a bar that is sampled again costs time and counts for nothing.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel, pipeline

import ritornello
from benchmarks import llama_cpp
from benchmarks.timing import Row, Work, rates
from ritornello.generation import MusicGenerationPipeline
from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)

_TUNE = 240  # tokens: about those of an AB tune


def stock_like(model: Any) -> Any:
    """A stock GPT-2 of the same shape, and with the same weights if they fit."""
    config = model.config
    stock = GPT2LMHeadModel(
        GPT2Config(
            vocab_size=config.vocab_size,
            n_positions=max(config.max_position_embeddings, 2048 * (config.model_type != "tunesformer")),
            n_embd=config.hidden_size,
            n_layer=config.num_hidden_layers,
            n_head=config.num_attention_heads,
            n_inner=getattr(config, "intermediate_size", None) or config.n_inner,
            activation_function=getattr(config, "hidden_act", None) or config.activation_function,
        )
    )
    if config.model_type == "tunesformer":
        stock.load_state_dict(model.state_dict())
    return stock.eval()


@torch.no_grad()
def paper_sized(small: Any) -> Any:
    """A TunesFormer of size `paper` that writes as `small` does, since noise would not be judged as music is.

    Each unit is copied to fill the width, and the further layers add next to nothing.
    """
    large = TunesFormerForCausalLM(TunesFormerConfig.from_size("paper")).eval()
    large.generation_config, copies = small.generation_config, large.config.n_embd // small.config.n_embd
    given = small.state_dict()
    for name, weight in large.named_parameters():
        if name not in given:
            weight *= 1e-3 if "c_proj" in name else 1
            continue
        source = given[name].unflatten(-1, (3 if "c_attn" in name else 1, -1)).tile(copies).flatten(-2)
        is_summed = ".h." in name and weight.ndim == 2
        source = source.tile(copies, 1) if is_summed else source
        weight.copy_(source / (copies if is_summed or "ln_f" in name else 1))
    return large


def generating(model: Any, rows: int, tokens: int, prompt: int = 8) -> Work:
    def work(seed: int) -> float:
        ids = torch.randint(40, 120, (rows, prompt))
        sampling = {"do_sample": True, "top_p": 0.9, "top_k": 0, "eos_token_id": None, "pad_token_id": 0}
        output = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=tokens, **sampling)
        return output[:, prompt:].numel()

    return work


def composing(write: Any, rows: int, calls: int = 1, **request: Any) -> Work:
    def work(seed: int) -> float:
        results = (
            write(seed=100 * seed + call, num_return_sequences=rows, **request) for call in range(calls)
        )
        return sum(len(one["token_ids"]) for each in results for one in each)

    write(
        **request | {"max_new_tokens": None if "form" in request else 2, "min_new_tokens": None}
    )  # the export
    return work


def _tunes(size: str, compose: Any) -> Iterator[Row]:
    stock, is_small = stock_like(compose.model), size == "small"
    with tempfile.TemporaryDirectory() as folder:
        files = (
            {"int8": Path(folder, "8.gguf"), "float32": Path(folder, "32.gguf")} if llama_cpp.PROGRAM else {}
        )
        for precision, path in files.items():
            llama_cpp.write(stock, path, precision == "int8")
        for rows in (1, 16):
            name = f"TunesFormer `{size}`, {'one tune' if rows == 1 else '16 tunes'}"
            ours = partial(composing, compose, rows, max(1, 12 // rows) if is_small else 1)
            works = generating(stock, rows, _TUNE), ours(form="AB"), ours(form="AB", precision="float32")
            theirs, *found = rates(*works, rounds=5 if is_small else 1)
            yield Row(f"{name}, `AB`", found[0], "stock `generate`", theirs)
            for (precision, path), rate in zip(files.items(), found, strict=False):
                peer = llama_cpp.rate(path, rows, _TUNE, thorough=is_small)
                yield Row(f"{name}, `AB`, {precision}", rate, f"llama.cpp, {precision}", peer)
            if is_small:
                for form in ("ABC", "AA'", "AABA") if rows == 1 else ():
                    yield Row(f"{name}, `{form}`", *rates(ours(form=form)), "stock `generate`", theirs)
                plain, theirs = rates(generating(compose.model, rows, _TUNE), works[0])
                yield Row(f"{name}, plain `generate`", plain, "stock `generate`", theirs)


@torch.no_grad()
def _rate_midway(stock: Any, rows: int) -> float:
    ids = torch.randint(40, 120, (1, 1137))
    cache = stock(ids[:, :-1]).cache
    cache.batch_repeat_interleave(rows)
    options = {"cache": cache, "do_sample": True, "top_p": 0.9, "eos_token_id": None, "max_new_tokens": 16}
    return rates(lambda seed: stock.generate(ids.expand(rows, -1), **options)[:, 1137:].numel(), rounds=1)[0]


def _pieces(play: Any) -> Iterator[Row]:
    stock = stock_like(play.model)
    for rows, tokens in ((1, 512), (16, 256)):
        name = f"Music Transformer `small`, {rows} of {tokens} tokens"
        ours = composing(play, rows, min_new_tokens=tokens, max_new_tokens=tokens)
        fast, plain, theirs = rates(
            ours, generating(play.model, rows, tokens), generating(stock, rows, tokens)
        )
        yield Row(name, fast, "stock `generate`", theirs)
        yield Row(f"{name}, plain `generate`", plain, "stock `generate`", theirs)

    # The thesis's protocol writes 30 pieces from token 256 to token 2,048. Stock would take many minutes over
    # that, so it is timed at the middle of the way, less its prompt, in the better of two batches.
    # Ours writes it all, primers included.
    large = MusicTransformerForCausalLM(MusicTransformerConfig.from_size("paper")).eval()
    stock, primers = (
        stock_like(large),
        [one["music"] for one in play(num_return_sequences=10, min_new_tokens=300)],
    )
    large_play = MusicGenerationPipeline(large, play.tokenizer)
    options = {
        "primer_tokens": 256,
        "min_new_tokens": 1790,
        "max_new_tokens": 1790,
        "num_return_sequences": 3,
    }
    [ours] = rates(
        lambda seed: sum(len(one["token_ids"]) for each in large_play(primers, **options) for one in each),
        rounds=1,
    )
    theirs = max(_rate_midway(stock, rows) for rows in (3, 30))
    yield Row("Music Transformer `paper`, the 30-piece protocol", ours, "stock `generate`", theirs)


def _bundled(name: str) -> Any:
    return pipeline("music-generation", model=ritornello.checkpoint_path(name), device="cpu")


def tunes() -> Iterator[Row]:
    return _tunes("small", _bundled("tunesformer-folk"))


def large_tunes() -> Iterator[Row]:
    compose = _bundled("tunesformer-folk")
    return _tunes(
        "paper", MusicGenerationPipeline(paper_sized(compose.model), compose.tokenizer, device="cpu")
    )


def pieces() -> Iterator[Row]:
    return _pieces(_bundled("music-transformer-pop"))
