"""The protocol of Gomes (2023): continue held-out pieces, and measure them with their primers."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ritornello.evaluation import mean_interval, measure
from ritornello.evaluation.comparison import USUAL_METRICS
from ritornello.evaluation.metrics import METRICS
from ritornello.notation import Performance, to_performance
from ritornello.training.corpus import Corpus

MEASURES = {key: label for metric in USUAL_METRICS for key, label in METRICS[metric].measures.items()}


class Protocol(NamedTuple):
    """The defaults are the thesis's. `tokens` is the length of a piece, its primer included."""

    pieces: int = 10
    continuations: int = 3
    primer_tokens: int = 256
    tokens: int = 2048
    seed: int = 0

    def primers(self, corpus: Corpus, split: str = "test") -> list[Performance]:
        held_out = list(map(to_performance, corpus.music(split)))
        if not held_out:
            raise ValueError(f"the corpus is too small to have a {split} split")
        if len(held_out) < self.pieces:
            warnings.warn(
                f"{self.pieces} pieces were asked for, but the {split} split has {len(held_out)}; "
                "a larger --test_share gives more",
                stacklevel=2,
            )
        chosen = np.random.default_rng(self.seed).permutation(len(held_out))[: self.pieces]
        return [held_out[index] for index in sorted(chosen)]

    def real(self, pieces: Sequence[Performance], tokenizer: Any) -> list[Performance]:
        """The pieces themselves, cut to as many tokens as a continuation has."""
        return [
            tokenizer.decode_music(tokenizer.encode(piece, verbose=False)[: self.tokens + 1])
            for piece in pieces
        ]

    def continue_all(self, play: Any, primers: Sequence[Performance], **sampling: Any) -> list[list[int]]:
        """The ids of each continuation with its primer. The model may not end a piece early."""
        requests = []
        for primer in primers:
            ids = play.preprocess(primer, primer_tokens=self.primer_tokens)().ids
            new = self.tokens - len(ids) + 1  # the start token is not the thesis's
            requests.append((ids, {"prompt": primer, "min_new_tokens": new, "max_new_tokens": new}))
        options = {"primer_tokens": self.primer_tokens, "num_return_sequences": self.continuations}
        results = play([request for _, request in requests], seed=self.seed, **options, **sampling)
        return [
            ids + one["token_ids"] for (ids, _), each in zip(requests, results, strict=True) for one in each
        ]


def span(music: Performance) -> float:
    """Seconds from the first onset to the last."""
    return float(np.ptp(music.notes["onset"])) if len(music) else 0.0


def cut(music: Performance, seconds: float) -> Performance:
    """The first seconds of a piece, counted from its first onset. Notes that are held past them end there."""
    start = music.notes["onset"][:1].sum()
    return music.excerpt(start, start + seconds + 0.01)


def measure_all(pieces: Sequence[Performance], seed: int = 0) -> dict[str, Any]:
    """For each measure and for `seconds`: its `mean`, its `interval` and its `values`.

    Each piece stops at its last onset, so that one long final note cannot make it longer.
    """
    pieces = [cut(piece, span(piece)) for piece in pieces]
    values = {"seconds": list(map(span, pieces))}
    for metric in USUAL_METRICS:
        found = measure(metric, pieces, seed=seed, progress=False)
        values |= {key: found[f"{key}_values"] for key in METRICS[metric].measures}
    return {
        key: dict(zip(("mean", "interval", "values"), (*mean_interval(each, seed=seed), each), strict=True))
        for key, each in values.items()
    }
