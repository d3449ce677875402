"""What listeners are asked, and how the music is played to them."""

from dataclasses import dataclass
from typing import NamedTuple

SCALE = range(1, 6)
MOST_SECONDS = 600
"""Of one piece: a listener's browser holds all of its sound."""


class Question(NamedTuple):
    """With the words for the two ends of the scale."""

    name: str
    text: str
    low: str
    high: str


_QUALITY = Question("quality", "How good is this music, overall?", "Very poor", "Very good")

QUESTIONS = {
    "thesis": (
        _QUALITY,
        Question("impression", "How well do you remember its opening theme?", "Not at all", "Very well"),
        Question(
            "structure", "Do its ideas come back and develop in a clear way?", "Not at all", "Very clearly"
        ),
        Question("richness", "How varied and interesting is it?", "Not at all", "Very"),
    ),
    "quality": (_QUALITY,),
    "similarity": (
        Question("similarity", "How alike are the two passages?", "Wholly different", "The same"),
    ),
}


@dataclass(frozen=True)
class Design:
    """All that must stay the same for answers to be pooled.

    Attributes:
        questions: `thesis` (the four of Gomes, 2023), or `quality` or `similarity` (Wu and Sun, 2023).
        seconds: Play at most this much of each piece.
        tempo: Quarter notes a minute for every tune, since a tempo of its own would tell a real tune apart.
        chords: Play the chord symbols of tunes.
    """

    questions: str = "thesis"
    seconds: float | None = None
    tempo: int = 120
    chords: bool = False

    def __post_init__(self) -> None:
        if self.questions not in QUESTIONS:
            raise ValueError(f"questions is one of {', '.join(QUESTIONS)}, not {self.questions!r}")
        if self.seconds is not None and not 1 <= self.seconds <= MOST_SECONDS:
            raise ValueError(f"seconds is from 1 to {MOST_SECONDS}, not {self.seconds}")
        if not 20 <= self.tempo <= 400:
            raise ValueError(f"tempo is from 20 to 400 quarter notes a minute, not {self.tempo}")

    @property
    def asked(self) -> tuple[Question, ...]:
        return QUESTIONS[self.questions]

    @property
    def of_pairs(self) -> bool:
        """Whether listeners hear pairs of sections rather than whole pieces."""
        return self.questions == "similarity"
