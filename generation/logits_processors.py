"""The constraints as `LogitsProcessor`s, for plain `generate`."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import LogitsProcessor

from ritornello.generation.midi_writer import MidiWriter
from ritornello.generation.request import prompt_text, read_request
from ritornello.generation.tune_writer import TuneWriter
from ritornello.generation.writer import Writer
from ritornello.tokenization.abc_tokenizer import AbcTokenizer
from ritornello.tokenization.midi_tokenizer import MidiTokenizer


class _Follower:
    """Walks a writer along tokens that someone else picks."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.steps, self.seen = writer, writer.steps(), 0
        self.asked = next(self.steps, None)

    def allowed(self) -> Sequence[int]:
        if self.seen < len(self.writer.ids):
            return self.writer.ids[self.seen : self.seen + 1]
        return () if self.asked is None else self.asked.tolist()

    def follow(self, token: int) -> bool:
        if token not in self.allowed():
            return False
        self.seen += 1
        if self.seen > len(self.writer.ids):
            try:
                self.asked = self.steps.send(token)
            except StopIteration:
                self.asked = None
        return True


class _Constraint(LogitsProcessor):
    """Rows are known by their ids, so batches, beams and later calls need no resetting."""

    def __init__(self, tokenizer: Any, max_new_tokens: int) -> None:
        self.tokenizer, self.max_new_tokens = tokenizer, max_new_tokens
        self._followers: dict[tuple[int, ...], list[_Follower]] = {}
        self._prompt_width = 0

    def _writer(self, prompt: list[int]) -> Writer:
        raise NotImplementedError

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows = [tuple(row) for row in input_ids.tolist()]
        is_spent = len(rows[0]) - self._prompt_width >= self.max_new_tokens
        if is_spent or any(row[:-1] not in self._followers for row in rows):
            if any(row[-1] == self.tokenizer.pad_token_id for row in rows):
                raise ValueError("prompts must be padded on the left")
            self._followers, self._prompt_width = {}, len(rows[0])
        followers: dict[tuple[int, ...], list[_Follower]] = {}
        mask, scores = torch.ones_like(scores, dtype=torch.bool), scores.clone()
        for index, row in enumerate(rows):
            waiting = self._followers.get(row[:-1])
            follower = waiting.pop() if waiting else self._catch_up(row)
            if not follower.follow(row[-1]):  # the row has ended, or is a beam with no chance
                follower.asked, follower.seen = None, len(follower.writer.ids)
            followers.setdefault(row, []).append(follower)
            allowed = list(follower.allowed()) or [self.tokenizer.eos_token_id]
            mask[index, allowed] = False
            for token, bias in follower.writer.bias().items():
                scores[index, token] += bias
        self._followers = followers
        # Where another processor has banned all that the rules allow, the rules come first.
        is_stuck = (mask | scores.isneginf()).all(dim=1, keepdim=True)
        return scores.masked_fill(is_stuck, 0).masked_fill(mask, -torch.inf)

    def _catch_up(self, row: tuple[int, ...]) -> _Follower:
        """A follower that has seen all of a row but its last token."""
        prompt = [token for token in row[: self._prompt_width] if token != self.tokenizer.pad_token_id]
        follower = _Follower(self._writer(prompt))
        for at, token in enumerate([*prompt, *row[self._prompt_width :]]):
            if at < len(prompt) and token not in follower.allowed():
                raise ValueError(
                    f"after {self.tokenizer.decode(prompt[:at])[-40:]!r}, the prompt leaves the canonical spelling or "
                    "this tokenizer's placement of codes; give it to FormConstraint as prompt=, "
                    "and start generate from nothing"
                )
            if at < len(prompt) + len(row) - self._prompt_width - 1:
                follower.follow(token)
        return follower


class FormConstraint(_Constraint):
    """Makes `generate` write valid tunes with the key, meter, sections, bars and exact repeats asked for.

    They are asked for by keyword, as in the pipeline, or by each row's prompt. `generate` cannot take a bar
    back, so similarities other than exact repeats are steered less closely than in the pipeline.

    Args:
        max_new_tokens: Give `generate` the same. Every tune ends within it.
        prompt: Any prompt that the pipeline takes. It is written out as `generate` runs, from the start token.
            A prompt that is given to `generate` itself must be in canonical spelling.
    """

    def __init__(
        self,
        tokenizer: AbcTokenizer,
        max_new_tokens: int,
        *,
        prompt: Any = None,
        form: str | None = None,
        key: str | None = None,
        meter: str | None = None,
        chords: bool | None = None,
    ) -> None:
        super().__init__(tokenizer, max_new_tokens)
        self.options: dict[str, Any] = {"form": form, "key": key, "meter": meter, "chords": chords}
        self.text = prompt_text(prompt, has_form=form is not None)
        read_request(self.text, **self.options)

    def _writer(self, prompt: list[int]) -> Writer:
        request = read_request(
            self.text or self.tokenizer.decode(prompt, skip_special_tokens=True), **self.options
        )
        return TuneWriter(
            self.tokenizer, request, self.max_new_tokens, prompt_length=len(prompt), resample=False
        )


class MidiConstraint(_Constraint):
    """Makes `generate` write a Duration after each NoteOn and no orphan NoteOff, and finish its last note.

    Args:
        max_new_tokens: Give `generate` the same.
        seconds: The length of the whole piece, if it is to have one.
        recall: How strongly earlier passages are brought back, as in the pipeline.
    """

    def __init__(
        self,
        tokenizer: MidiTokenizer,
        max_new_tokens: int,
        *,
        seconds: float | None = None,
        recall: float | None = None,
    ) -> None:
        super().__init__(tokenizer, max_new_tokens)
        self.options: dict[str, Any] = {"seconds": seconds, "recall": recall or 0}

    def _writer(self, prompt: list[int]) -> Writer:
        if self.tokenizer.eos_token_id in prompt:
            raise ValueError(
                "the primer has an end token; take it off, or cut the primer short by truncation"
            )
        return MidiWriter(self.tokenizer, prompt, max_new_tokens=self.max_new_tokens, **self.options)
