"""A visitor's choices to music, through the pipeline. Nothing here knows of the page."""

import re
import secrets
import warnings
from typing import Any, NamedTuple

from ritornello.app.uploads import read_primer
from ritornello.model_names import PIANO_MODEL, TUNE_MODEL, load_pipeline, plays_piano
from ritornello.notation import Tune, limits
from ritornello.notation.loading import Music

TEMPERATURES, PRIMER_SECONDS, NEW_SECONDS = (0.5, 1.5), (1, 30), (5, 120)
TEXT_CHARACTERS, TITLE_CHARACTERS = 4000, 100

_FIELDS = {"K": "key", "M": "meter"}
_PRIMER_TOKENS, _NEW_TOKENS = 4096, 8192


class Piece(NamedTuple):
    """Music, the seed that makes it again, and what the visitor should know of it."""

    music: Music
    seed: int
    remarks: list[str]


class Studio:
    """Each model is a bundled one's name, a folder or a Hub id. Bad choices raise `ValueError`."""

    def __init__(self, tune_model: str = TUNE_MODEL, piano_model: str = PIANO_MODEL) -> None:
        self._compose = _load(tune_model, piano=False)
        self._play = _load(piano_model, piano=True)

    def write_tune(
        self,
        form: str,
        key: str,
        meter: str,
        chords: bool = True,
        opening: str = "",
        title: str = "",
        temperature: float = 1.0,
        seed_text: str = "",
    ) -> Piece:
        """An opening's own key and meter come before `key` and `meter`."""
        form, key, meter, opening, title = (
            (text or "").strip() for text in (form, key, meter, opening, title)
        )
        limits.check(len(form + key + meter + opening), TEXT_CHARACTERS, "characters in an opening")
        limits.check(len(title), TITLE_CHARACTERS, "characters in a title")
        if not form:
            raise ValueError("choose a form, such as AABA")
        fields = re.findall(r"(?m)^\s*([KM]):", opening)
        tune, seed, remarks = _sample(
            self._compose,
            opening + "\n" if opening else None,  # one line alone might name a file on the server
            temperature,
            seed_text,
            form=form,
            key=None if "K" in fields else key or None,
            meter=None if "M" in fields else meter or None,
            chords=bool(chords) if chords or '"' not in opening else None,
        )
        assert isinstance(tune, Tune)
        if fields:
            remarks.append(
                f"The opening sets the {' and the '.join(_FIELDS[one] for one in sorted(set(fields)))}."
            )
        credits = [("T", title or tune.title or f"Tune {seed}"), *tune.credits[1:]]
        return Piece(Tune(tune.bars, credits, tune.order), seed, remarks)

    def play_piano(
        self,
        primer: str | None,
        primer_seconds: float,
        seconds: float,
        temperature: float = 1.0,
        seed_text: str = "",
    ) -> Piece:
        """So many new seconds after the start of the file `primer`, or from nothing."""
        _check("the primer's seconds", primer_seconds, PRIMER_SECONDS)
        _check("the new seconds", seconds, NEW_SECONDS)
        start, remark = read_primer(primer, primer_seconds) if primer else (None, "")
        music, seed, remarks = _sample(
            self._play,
            start,
            temperature,
            seed_text,
            seconds=seconds + (start.seconds if start else 0),
            primer_tokens=_PRIMER_TOKENS if start else None,
            max_new_tokens=_NEW_TOKENS,
        )
        return Piece(music, seed, [remark, *remarks] if remark else remarks)


def _sample(pipeline: Any, prompt: Any, temperature: float, seed_text: str, **keywords: Any) -> Piece:
    seed_text = (seed_text or "").strip()
    if not re.fullmatch("[0-9]{0,9}", seed_text):
        raise ValueError("a seed is a whole number of up to 9 digits")
    seed = int(seed_text or secrets.randbelow(100_000))
    _check("the temperature", temperature, TEMPERATURES)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        [result] = pipeline(prompt, seed=seed, temperature=float(temperature), **keywords)
    remarks = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    if result["finish_reason"] == "length":
        remarks.append("It is cut at the length limit, so it has no ending.")
    return Piece(result["music"], seed, remarks)


def _check(what: str, value: float | None, span: tuple[float, float]) -> None:
    if value is None or not span[0] <= value <= span[1]:
        raise ValueError(f"{what} must be from {span[0]} to {span[1]}")


def _load(name: str, piano: bool) -> Any:
    if plays_piano(loaded := load_pipeline(name)) != piano:
        raise ValueError(f"{name} is not a model of {'piano music' if piano else 'tunes'}")
    return loaded
