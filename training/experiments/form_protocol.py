"""The protocol of Wu and Sun (2023): how well a TunesFormer follows its codes unaided."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from ritornello.evaluation import form_accuracy
from ritornello.generation.request import read_request
from ritornello.notation import Tune
from ritornello.notation.form_request import MOST_BARS, MOST_SECTIONS, TOP_LEVEL
from ritornello.tokenization.control_codes import code, labelled_text

BARS, SECTIONS, LEVELS = range(1, MOST_BARS + 1), range(1, MOST_SECTIONS + 1), range(TOP_LEVEL + 1)
_MOST_TOKENS = 2048


def write(compose: Any, prompts: Sequence[str], each: int, seed: int) -> list[list[Tune | None]]:
    """Unaided tunes for each prompt. One that is not valid ABC, or does not end, is None."""
    options = {"constrained": False, "max_new_tokens": _MOST_TOKENS, "num_return_sequences": each}
    return [
        [one["music"] if one["finish_reason"] == "stop" else None for one in results]
        for results in compose(list(prompts), seed=seed, **options)
    ]


def bars_filled(tunes: Sequence[Tune | None]) -> list[float]:
    """For each valid tune with a meter, the share of its bars that fill it."""
    shares = (form_accuracy(tune)["bar_length"] for tune in tunes if tune)
    return [share for share in shares if share is not None]


def bar_length(compose: Any, tunes: int, seed: int) -> dict[str, Any]:
    """Tunes from no prompt at all."""
    [written] = write(compose, [""], tunes, seed)
    return {"valid": fmean(map(bool, written)), "values": bars_filled(written)}


def bar_number(compose: Any, tunes: int, seed: int) -> dict[str, Any]:
    """For one section of each length, the share of tunes that are just that."""
    written = write(compose, [code("SECS", 1) + code("BARS", bars) for bars in BARS], tunes, seed)
    return {
        "right": [
            fmean(bool(tune and list(tune.form.bars) == [bars]) for tune in each)
            for bars, each in zip(BARS, written, strict=True)
        ]
    }


def section_number(compose: Any, tunes: int, seed: int) -> dict[str, Any]:
    written = write(compose, [code("SECS", count) for count in SECTIONS], tunes, seed)
    return {
        "right": [
            fmean(bool(tune and len(tune.form.bars) == count) for tune in each)
            for count, each in zip(SECTIONS, written, strict=True)
        ]
    }


def similarity(compose: Any, tunes: int, seed: int) -> dict[str, Any]:
    """For two 8-bar sections at each level, the level of each tune that has a second section."""
    prompts = [code("SECS", 2) + code("BARS", 8) + code("SIM", level) + code("BARS", 8) for level in LEVELS]
    return {
        "levels": [
            [tune.form.similarity[1][0] for tune in each if tune and len(tune.form.bars) > 1]
            for each in write(compose, prompts, tunes, seed)
        ]
    }


def prompts_of(tunes: Sequence[Tune]) -> dict[int, str]:
    """The codes and header of each tune, by its index, less those that the pipeline refuses, as in free meter."""
    prompts = {}
    for index, tune in enumerate(tunes):
        prompt = "".join(labelled_text(tune, "GP").splitlines(keepends=True)[:3])
        with suppress(ValueError):
            read_request(prompt)
            prompts[index] = prompt
    return prompts


def real_forms(compose: Any, real: Sequence[Tune], seed: int) -> dict[str, Any]:
    """A tune to each real tune's codes and header: the shares that are valid, and have its sections and bars."""
    prompts = prompts_of(real)
    written = [tune for [tune] in write(compose, list(prompts.values()), 1, seed)]
    right = [
        bool(tune and tune.form.bars == real[at].form.bars) for at, tune in zip(prompts, written, strict=True)
    ]
    return {
        "prompts": len(prompts),
        "valid": fmean(map(bool, written or [None])),
        "right": fmean(right or [0]),
    }
