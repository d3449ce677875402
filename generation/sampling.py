"""The sampling loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from ritornello.generation.decoder import Decoder
from ritornello.generation.writer import Writer

# Each keyword's processor, in the order in which `generate` applies them, and the value that turns it off.
_PROCESSORS = {
    "repetition_penalty": (transformers.RepetitionPenaltyLogitsProcessor, 1),
    "no_repeat_ngram_size": (transformers.NoRepeatNGramLogitsProcessor, 0),
    "suppress_tokens": (transformers.SuppressTokensLogitsProcessor, []),
    "temperature": (transformers.TemperatureLogitsWarper, 1),
    "top_k": (transformers.TopKLogitsWarper, 0),
    "top_p": (transformers.TopPLogitsWarper, 1),
    "min_p": (transformers.MinPLogitsWarper, 0),
    "typical_p": (transformers.TypicalLogitsWarper, 1),
    "epsilon_cutoff": (transformers.EpsilonLogitsWarper, 0),
    "eta_cutoff": (transformers.EtaLogitsWarper, 0),
}
KEYWORDS = ("do_sample", "logits_processor", *_PROCESSORS)


class Sampler:
    """Picks a token among those allowed, by the sampling keywords of `generate`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.greedy = settings.get("do_sample") is False
        self.processors = list(settings.get("logits_processor") or ())
        for name, (processor, off) in _PROCESSORS.items():
            value = settings.get(name)
            if value is not None and value != off:
                self.processors.append(
                    processor(float(value) if name in ("temperature", "repetition_penalty") else value)
                )
        self.reads_ids = any(
            settings.get(name) for name in ("logits_processor", "repetition_penalty", "no_repeat_ngram_size")
        )

    def pick(
        self, writer: Writer, logits: torch.Tensor, allowed: Sequence[int] | None, random: np.random.Generator
    ) -> int:
        scores = logits.numpy() / (1 + writer.heat)
        if not np.isfinite(scores).any() or np.isnan(scores).any():
            raise ValueError(
                "the model's output is not a number: its weights are damaged, or its training diverged"
            )
        if allowed is not None:
            masked = np.full_like(scores, -np.inf)
            masked[allowed] = scores[allowed]
            scores = masked
        ids = torch.tensor([writer.ids]) if self.reads_ids else None
        warped = torch.tensor(scores[None])
        for processor in self.processors:
            warped = processor(ids, warped)
        if warped.max() > -np.inf:  # where a ban leaves nothing, the rules of the music come first
            scores = warped[0].numpy()
        if self.greedy and not writer.heat:
            return int(scores.argmax())
        weights = np.cumsum(np.exp(scores - scores.max(), dtype=float))
        return int(np.searchsorted(weights, random.random() * weights[-1], side="right"))


@torch.inference_mode()
def sample(model: Any, writers: Sequence[Writer], seeds: Sequence[Sequence[int]], sampler: Sampler) -> None:
    """Let the model answer each writer's questions until all have finished."""
    steps = {writer: writer.steps() for writer in writers}
    randoms = {writer: np.random.default_rng(seed) for writer, seed in zip(writers, seeds, strict=True)}
    asked = {}
    for writer in writers:
        for allowed in steps[writer]:
            asked[writer] = allowed
            break
    decoder = Decoder(model, list(asked))
    while decoder.rows:
        for writer, logits in decoder.advance():
            try:
                asked[writer] = steps[writer].send(
                    sampler.pick(writer, logits, asked[writer], randoms[writer])
                )
            except StopIteration:
                decoder.drop(writer)
