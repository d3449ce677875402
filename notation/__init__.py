"""Music itself: read and write MIDI, ABC and MusicXML, and find a tune's form. Needs no torch."""

from ritornello.notation.abc.reader import parse_abc, read_abc
from ritornello.notation.corpus import Report, read_corpus
from ritornello.notation.errors import NotationError, NotationWarning
from ritornello.notation.form import Form
from ritornello.notation.loading import read_content, to_performance
from ritornello.notation.midi.reader import read_midi
from ritornello.notation.performance import Performance
from ritornello.notation.scores import read_score, read_score_tune
from ritornello.notation.tune import Tune

__all__ = [
    "Form",
    "NotationError",
    "NotationWarning",
    "Performance",
    "Report",
    "Tune",
    "parse_abc",
    "read_abc",
    "read_content",
    "read_corpus",
    "read_midi",
    "read_score",
    "read_score_tune",
    "to_performance",
]
