"""The sampling loop."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from ritornello.generation.decoder import Decoder
from ritornello.generation.writer import Writer

# Each keyword's processor, in the order in which `generate` applies them, and the value that turns it off.
_PROCESSORS = {
    "repetition_penalty": (transformers.RepetitionPenaltyLogitsProcessor, 1),
    "no_repeat_ngram_size": (transformers.NoRepeatNGramLogitsProcessor, 0),
    "bad_words_ids": (transformers.NoBadWordsLogitsProcessor, []),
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


class Question(NamedTuple):
    writer: Writer
    logits: torch.Tensor
    allowed: Sequence[int] | None
    random: np.random.Generator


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
            settings.get(name)
            for name in ("logits_processor", "repetition_penalty", "no_repeat_ngram_size", "bad_words_ids")
        )

    def pick(self, questions: Sequence[Question]) -> list[int]:
        """A token for each question."""
        if self.reads_ids and len(questions) > 1:  # rows differ in length, so they cannot share a tensor
            return [token for question in questions for token in self.pick([question])]
        logits = torch.stack([question.logits for question in questions]).numpy()
        if np.isnan(logits).any():
            raise ValueError(
                "the model's output is not a number: its weights are damaged, or its training diverged"
            )
        scores = np.full_like(logits, -np.inf)
        for row, (writer, _, allowed, _) in enumerate(questions):
            offered = slice(None) if allowed is None else allowed
            scores[row, offered] = logits[row, offered] / (1 + writer.heat)
            for token, bias in writer.bias().items():
                scores[row, token] += bias
        ids = torch.tensor([questions[0].writer.ids]) if self.reads_ids else None
        warped = torch.tensor(scores)
        for processor in self.processors:
            warped = processor(ids, warped)
        # Where a ban leaves nothing, the rules of the music come first.
        scores = np.where(warped.numpy().max(1, keepdims=True) > -np.inf, warped.numpy(), scores)
        if self.greedy:
            return scores.argmax(1).tolist()
        weights = np.cumsum(np.exp(scores - scores.max(1, keepdims=True), dtype=float), axis=1)
        draws = np.array([question.random.random() for question in questions]) * weights[:, -1]
        return (weights <= draws[:, None]).sum(1).tolist()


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
        questions = [
            Question(writer, logits, asked[writer], randoms[writer]) for writer, logits in decoder.advance()
        ]
        for (writer, *_), token in zip(questions, sampler.pick(questions) if questions else (), strict=True):
            try:
                asked[writer] = steps[writer].send(token)
            except StopIteration:
                decoder.drop(writer)
