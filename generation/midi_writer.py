"""The grammar of a MIDI piece."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ritornello.generation.recall import Recall
from ritornello.generation.writer import LENGTH, STOP, Steps, Writer
from ritornello.notation import Performance, limits
from ritornello.tokenization import midi_vocabulary as v
from ritornello.tokenization.midi_tokenizer import MidiTokenizer

USUAL_NEW_TOKENS = 1024
_STRONGEST_RECALL = 20
_UNISONS = 2  # strikes of one pitch at one time; with a bound, time must move on


def primer_ids(tokenizer: MidiTokenizer, music: Any, tokens: int | None) -> list[int]:
    """The start token and at most `tokens` more, never cut between a note's Velocity, NoteOn and Duration."""
    if tokens is not None and tokens < 0:
        raise ValueError(f"primer_tokens must be 0 or more, not {tokens}")
    ids = [] if music is None else tokenizer.encode(music, add_special_tokens=False, verbose=False)
    ids = [index for index in ids if index not in (v.START, v.END, v.PAD)][:tokens]
    grammar = MidiGrammar(tokenizer.notation)
    while ids and grammar.is_inside_note(ids[-1]):
        ids.pop()
    ids = tokenizer.build_inputs_with_special_tokens(ids)
    if not ids:
        raise ValueError("this model has no start token, so it needs a primer")
    return ids


class MidiGrammar:
    """Follows a piece token by token, and says what may come next."""

    def __init__(self, notation: str) -> None:
        _, kinds, values = v.vocabulary(notation)
        self.kinds, self.values = kinds.tolist(), values.tolist()
        self.durations = np.flatnonzero(kinds == v.DURATION)  # shortest first
        self.has_durations = notation == "duration"
        self.time = self.notes = self.held = 0
        self.last = v.START
        self.sounding = np.zeros(128, int)
        self.struck: dict[int, int] = {}

    def is_inside_note(self, token: int) -> bool:
        return self.kinds[token] == v.VELOCITY or self._needs_duration(token)

    def _needs_duration(self, token: int) -> bool:
        kind = self.kinds[token]
        return self.has_durations and (
            kind == v.NOTE_ON or (kind == v.DURATION and self.values[token] == v.LONGEST_DURATION)
        )

    def follow(self, token: int) -> None:
        kind, value = self.kinds[token], self.values[token]
        self.last = token
        if kind == v.TIME_SHIFT:
            self.time += value
            self.struck.clear()
        elif kind == v.NOTE_ON:
            self.notes, self.held = self.notes + 1, 0
            self.struck[value] = self.struck.get(value, 0) + 1
            if not self.has_durations:
                self.sounding[value] += 1
        elif kind == v.NOTE_OFF:
            self.sounding[value] = max(0, self.sounding[value] - 1)
        elif kind == v.DURATION:
            self.held += value

    def allowed(self, tokens_left: float, steps_left: float, may_end: bool) -> np.ndarray:
        """No note is begun that the tokens left cannot finish, and none lasts past the steps left."""
        if self._needs_duration(self.last):
            longest = min(steps_left - self.held, v.LONGEST_DURATION - (tokens_left < 2))
            return self.durations[: int(max(longest, 0)) + 1]
        mask = np.zeros(len(self.kinds), bool)
        after_velocity = self.kinds[self.last] == v.VELOCITY
        spent = [pitch for pitch, strikes in self.struck.items() if strikes >= _UNISONS]
        may_strike = len(spent) < 128 and (
            after_velocity or (steps_left > 0 and tokens_left > self.has_durations)
        )
        mask[:128] = may_strike
        for pitch in spent:
            mask[pitch] = False
        if not (after_velocity and may_strike):
            mask[v.FIRST_VELOCITY : v.END] = may_strike and tokens_left > 1 + self.has_durations
            # A rest may run past the end. A model that may not wait would pile up notes instead.
            mask[v.FIRST_SHIFT : v.FIRST_VELOCITY] = steps_left > 0
            if not self.has_durations:
                mask[v.FIRST_RELEASE : v.FIRST_SHIFT] = self.sounding > 0
            mask[v.END] = may_end and self.notes > 0
        return mask.nonzero()[0]


class MidiWriter(Writer):
    """Continues a primer until the model ends the piece, or it has `max_new_tokens` or lasts `seconds`."""

    def __init__(
        self,
        tokenizer: MidiTokenizer,
        primer: Sequence[int],
        *,
        max_new_tokens: int | None = None,
        min_new_tokens: int = 0,
        seconds: float | None = None,
        constrained: bool = True,
        recall: float = 0,
    ) -> None:
        super().__init__(primer)
        self.tokenizer, self.constrained, self.min_new_tokens = tokenizer, constrained, min_new_tokens
        self.grammar = MidiGrammar(tokenizer.notation)
        if not (isinstance(recall, int | float | np.number) and 0 <= recall <= _STRONGEST_RECALL):
            raise ValueError(f"recall must be a number from 0 to {_STRONGEST_RECALL}, not {recall!r}")
        self.recall = Recall(float(recall), tokenizer.notation, primer) if recall else None
        for token in primer:
            self.grammar.follow(token)
        self.last_step, self.most = math.inf, max_new_tokens or max(USUAL_NEW_TOKENS, min_new_tokens)
        if seconds is not None:
            if not 0.01 <= seconds <= limits.SECONDS:
                raise ValueError(f"seconds must lie between 0.01 and {limits.SECONDS:,}, not {seconds}")
            self.last_step = round(seconds * v.STEPS_PER_SECOND)
            if self.grammar.time >= self.last_step:
                raise ValueError(
                    f"seconds={seconds} is the length of the whole piece, and the primer alone lasts "
                    f"{self.grammar.time / v.STEPS_PER_SECOND:.1f}; shorten it with primer_tokens"
                )
            # Only a model that is left unaided can stand still, so this bound is for that.
            self.most = max_new_tokens or int(self.last_step) * (1024 if constrained else 16)

    def steps(self) -> Steps[None]:
        grammar = self.grammar
        while (new := len(self.ids) - self.first_new) < self.most and grammar.last != v.END:
            may_end = self.last_step == math.inf and new >= self.min_new_tokens
            steps_left = self.last_step - grammar.time
            if self.constrained:
                allowed = grammar.allowed(self.most - new, steps_left, may_end)
            else:
                allowed = np.flatnonzero(
                    (may_end | (np.arange(self.tokenizer.vocab_size) != v.END)) & (steps_left > 0)
                )
            if not len(allowed):
                return
            self.ids.append((yield allowed))
            grammar.follow(self.ids[-1])
            if self.recall:
                self.recall.follow(self.ids[-1])

    def bias(self) -> dict[int, float]:
        return self.recall.bias() if self.recall else {}

    def outcome(self) -> tuple[Performance, str]:
        notes = self.tokenizer.decode_music(self.ids).notes
        room = self.last_step / v.STEPS_PER_SECOND - notes["onset"]
        # A primer's notes can last past the end, and so can those that sound through the last rest.
        notes["duration"] = np.where(room > 0, np.minimum(notes["duration"], room), notes["duration"])
        return Performance(notes), STOP if self.ids[-1] == v.END else LENGTH
