"""MusicXML and kern, through music21, which is imported only when one of them is used."""

import os

from ritornello.notation.performance import Performance
from ritornello.notation.tune import Tune


def read_score(path: str | os.PathLike[str]) -> Performance:
    """All pitched parts of a MusicXML, `.mxl` or kern file, as they sound, with repeats played."""
    from ritornello.notation.scores import reader

    return reader.read_performance(path)


def read_score_tune(path: str | os.PathLike[str]) -> Tune:
    """The first voice of the top part of a MusicXML, `.mxl` or kern file."""
    from ritornello.notation.scores import reader

    return reader.read_tune(path)
