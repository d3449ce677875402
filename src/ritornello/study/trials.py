"""A running study: who hears what next, and what becomes of an answer."""

import hashlib
import json
import os
import random
import re
import threading
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Self

from ritornello.study.answers import Answer, AnswerFile
from ritornello.study.design import Design
from ritornello.study.stimuli import Folder, Stimulus, read_stimuli

_HOLD_SECONDS = 3600  # after this, a listener who was offered a piece has left
_MOST_HELD = 10_000


class UnknownTrial(ValueError):
    """The piece is no longer in the study."""


class Study:
    """Pieces from folders, and the file of answers about them. Its methods may be called from many threads.

    A listener is known by a secret `code` of 32 hexadecimal digits. Only a digest of it is stored.

    Args:
        folders: Each is a system, and each folder in it a corpus. `SYSTEM=FOLDER` and `SYSTEM/CORPUS=FOLDER`
            give other names.
        answers: The file to start, or to go on with.
        per_listener: The most pieces that one listener hears.

    Attributes:
        stimuli: The pieces, or pairs of sections.
        left_out: The errors of those that cannot be played.
    """

    def __init__(
        self,
        folders: Sequence[Folder],
        answers: str | os.PathLike[str],
        design: Design | None = None,
        *,
        per_listener: int = 30,
        progress: bool | None = None,
    ) -> None:
        if per_listener < 1:
            raise ValueError(f"per_listener is 1 or more pieces, not {per_listener}")
        self.design, self.per_listener = design or Design(), per_listener
        self.stimuli, self.left_out = read_stimuli(folders, self.design, progress)
        self._file = AnswerFile(answers, self.design)
        self.answers = self._file.answers
        try:
            self._check_changes()
        except BaseException:
            self.close()
            raise
        self._trials = {self._trial(stimulus): stimulus for stimulus in self.stimuli}
        self._groups = defaultdict(list)
        for stimulus in self.stimuli:
            self._groups[stimulus.group].append(stimulus)
        self._times_rated = Counter(answer.key for answer in self.answers)
        self._rated_by: dict[str, set[tuple[str, str, str]]] = {}
        for answer in self.answers:
            self._rated_by.setdefault(answer.listener, set()).add(answer.key)
        self._held: dict[str, tuple[Stimulus, float]] = {}
        self._random: random.Random = random.SystemRandom()
        self._lock, self._rendering = threading.Lock(), threading.Lock()
        self._wav = lru_cache(8)(lambda stimulus, clip: stimulus.clips[clip].to_wav())

    def next(self, code: str) -> dict[str, Any]:
        """All that a listener's page is told. `trial` stays the same until it is answered, and is `None` at the end."""
        listener = _listener(code)
        with self._lock:
            now, rated = time.monotonic(), self._rated_by.get(listener, set())
            recent = [item for item in self._held.items() if now - item[1][1] < _HOLD_SECONDS]
            self._held = dict(recent[-_MOST_HELD:])
            if listener not in self._held and (stimulus := self._draw(rated)):
                self._held[listener] = stimulus, now
            left = sum(stimulus.key not in rated for stimulus in self.stimuli)
            return {
                "listener": listener,
                "done": len(rated),
                "total": max(len(rated), min(self.per_listener, len(rated) + left)),
                "trial": self._trial(self._held[listener][0]) if listener in self._held else None,
                "clips": 2 if self.design.of_pairs else 1,
                "questions": [question._asdict() for question in self.design.asked],
            }

    def sound(self, trial: str, clip: int = 0) -> bytes:
        """A WAV file, made from the notes alone."""
        stimulus = self._stimulus(trial)
        if type(clip) is not int or not 0 <= clip < len(stimulus.clips):
            raise ValueError("there is no such clip")
        with self._rendering:
            return self._wav(stimulus, clip)

    def answer(self, code: str, trial: str, ratings: dict[str, int], heard_seconds: float) -> None:
        """Store an answer, unless this listener has rated this piece, or as many as one may, already."""
        listener, stimulus = _listener(code), self._stimulus(trial)
        answer = Answer(
            listener,
            datetime.now(UTC).isoformat(timespec="seconds"),
            stimulus.system,
            stimulus.corpus,
            stimulus.file,
            stimulus.piece,
            ratings,
            heard_seconds,
            list(stimulus.sections) if stimulus.sections else None,
            stimulus.level,
        )
        with self._lock:
            rated = self._rated_by.get(listener, set())
            if stimulus.key not in rated and len(rated) < self.per_listener:
                self._file.add(answer)
                self._rated_by[listener] = rated | {stimulus.key}
                self._times_rated[stimulus.key] += 1
                self._held.pop(listener, None)

    def _draw(self, rated: set[tuple[str, str, str]]) -> Stimulus | None:
        """The next card of a shuffled deck that holds the groups evenly; then that group's least rated piece.

        Taking the groups in turn would balance them too, but then the order would give them away.
        """
        unheard = {
            group: [stimulus for stimulus in stimuli if stimulus.key not in rated]
            for group, stimuli in self._groups.items()
        }
        cards = []  # each is the how-manieth of its group, and the lowest make the deck
        for group, stimuli in self._groups.items():
            heard = len(stimuli) - len(unheard[group])
            ranks = range(heard, min(len(stimuli), heard + self.per_listener))
            cards += [(rank + self._random.random(), group) for rank in ranks]
        deck = sorted(cards, key=lambda card: card[0])[: max(self.per_listener - len(rated), 0)]
        if not deck:
            return None
        held = Counter(stimulus.key for stimulus, _ in self._held.values())
        return min(
            unheard[self._random.choice(deck)[1]],
            key=lambda stimulus: self._times_rated[stimulus.key] + held[stimulus.key] + self._random.random(),
        )

    def _trial(self, stimulus: Stimulus) -> str:
        """A name that means nothing without the salt, and is the same after a restart."""
        return hashlib.sha256(json.dumps([self.answers.salt, *stimulus.key]).encode()).hexdigest()[:32]

    def _stimulus(self, trial: str) -> Stimulus:
        if not isinstance(trial, str) or trial not in self._trials:
            raise UnknownTrial("this piece is no longer in the study")
        return self._trials[trial]

    def _check_changes(self) -> None:
        """Pieces may come and go between runs, but a new name would split one system's answers in two."""
        keys = {stimulus.key for stimulus in self.stimuli}
        names, by_piece = {key[:2] for key in keys}, {key[2]: key for key in keys}
        gone = {answer.key for answer in self.answers} - keys
        for system, corpus, piece in sorted(gone):
            if (system, corpus) not in names and piece in by_piece:
                differing = 1 if corpus == by_piece[piece][1] else 2
                old, new = ("/".join(key[:differing]) for key in ((system, corpus), by_piece[piece]))
                raise ValueError(
                    f"{self._file.path} has pieces of {new} under the name {old}; "
                    f"give their folder as {old}=FOLDER, or start another file"
                )
        if gone:
            warnings.warn(
                f"rated pieces that have since changed or gone: {len(gone)}; their answers stay", stacklevel=3
            )

    def close(self) -> None:
        """Let another study have the file."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _listener(code: str) -> str:
    if not isinstance(code, str) or not re.fullmatch("[0-9a-f]{32}", code):
        raise ValueError("a listener's code is 32 hexadecimal digits")
    return hashlib.sha256(code.encode()).hexdigest()[:12]
