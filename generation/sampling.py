"""The sampling loop."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from ritornello.generation.writer import Writer

# Each keyword's processor, in the order in which `generate` applies them, and the value that turns it off.
_PENALTIES: dict[str, tuple[Any, Any]] = {
    "repetition_penalty": (transformers.RepetitionPenaltyLogitsProcessor, 1),
    "no_repeat_ngram_size": (transformers.NoRepeatNGramLogitsProcessor, 0),
    "bad_words_ids": (transformers.NoBadWordsLogitsProcessor, []),
    "suppress_tokens": (transformers.SuppressTokensLogitsProcessor, []),
}
_PROCESSORS = _PENALTIES | {  # the rest are for sampling alone
    "temperature": (transformers.TemperatureLogitsWarper, 1),
    "top_k": (transformers.TopKLogitsWarper, 0),
    "top_p": (transformers.TopPLogitsWarper, 1),
    "min_p": (transformers.MinPLogitsWarper, 0),
    "typical_p": (transformers.TypicalLogitsWarper, 1),
    "epsilon_cutoff": (transformers.EpsilonLogitsWarper, 0),
    "eta_cutoff": (transformers.EtaLogitsWarper, 0),
}
_READ_IDS = ("repetition_penalty", "no_repeat_ngram_size", "bad_words_ids")
KEYWORDS = ("do_sample", "logits_processor", *_PROCESSORS)


class Sampler:
    """Picks a token among those allowed, by the sampling keywords of `generate`."""

    def __init__(self, settings: dict[str, Any]) -> None:
        from ritornello.generation import drawing  # numba is slow to import

        self.drawing, self.greedy = drawing, settings.get("do_sample") is False or settings.get("top_k") == 1
        chosen = {
            name: float(value) if name in ("temperature", "repetition_penalty") else value
            for name, (_, off) in (_PENALTIES if settings.get("do_sample") is False else _PROCESSORS).items()
            if (value := settings.get(name)) is not None and value != off
        }
        self.processors = list(settings.get("logits_processor") or ())
        is_usual = not self.processors and chosen.keys() <= {"temperature", "top_p"}
        processors = [_PROCESSORS[name][0](value) for name, value in chosen.items()]  # they check the values
        self.temperature, self.top_p = 1.0, 1.0
        if is_usual:
            self.temperature, self.top_p = chosen.get("temperature", 1.0), float(chosen.get("top_p", 1))
        else:
            self.processors += processors
        self.reads_ids = bool(settings.get("logits_processor")) or not chosen.keys().isdisjoint(_READ_IDS)

    def pick(
        self, writer: Writer, logits: np.ndarray, allowed: np.ndarray | None, random: np.random.Generator
    ) -> int:
        """`logits` may be overwritten."""
        allowed = np.arange(len(logits)) if allowed is None else allowed
        temperature = 1 + writer.heat
        for token, bias in writer.bias().items():
            logits[token] += bias * temperature
        if self.processors:
            logits, temperature = self._process(writer, logits / temperature, allowed), 1.0
        token = self.drawing.draw(
            logits, allowed, temperature * self.temperature, self.top_p, random.random()
        )
        if token == self.drawing.NOT_A_NUMBER:
            raise ValueError(
                "the model's output is not a number: its weights are damaged, or its training diverged"
            )
        return int(allowed[logits[allowed].argmax()]) if self.greedy else token

    def _process(self, writer: Writer, logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        scores = np.full_like(logits, -np.inf)
        scores[allowed] = logits[allowed]
        ids = torch.tensor([writer.ids], device="cpu") if self.reads_ids else None
        warped = torch.tensor(scores[None], device="cpu")
        for processor in self.processors:
            warped = processor(ids, warped)
        result = warped[0].float().numpy()
        return (
            result if result[allowed].max() > -np.inf else scores
        )  # a ban gives way to the rules of the music


@torch.inference_mode()
def sample(
    new_decoder: Callable[[list[Writer]], Any],
    writers: Sequence[Writer],
    seeds: Sequence[Sequence[int]],
    sampler: Sampler,
) -> None:
    """Let the model answer each writer's questions until all have finished."""
    steps = {writer: writer.steps() for writer in writers}
    randoms = {writer: np.random.default_rng(seed) for writer, seed in zip(writers, seeds, strict=True)}
    asked = {}
    for writer in writers:
        for allowed in steps[writer]:
            asked[writer] = allowed
            break
    decoder = new_decoder(list(asked))
    while decoder.rows:
        for writer, logits in decoder.advance():
            try:
                asked[writer] = steps[writer].send(
                    sampler.pick(writer, logits, asked[writer], randoms[writer])
                )
            except StopIteration:
                decoder.drop(writer)
