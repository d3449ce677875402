"""What a user asks of a tune: keywords, control codes, header fields and an opening, checked against each other."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from ritornello.generation.opening import Opening, fit_opening
from ritornello.generation.plan import Plan
from ritornello.notation import NotationError, Tune, limits
from ritornello.notation.abc import fields, grammar, tunebook
from ritornello.notation.abc.reader import TuneReader, abc_text
from ritornello.notation.abc.writer import BAR_LINE, SECTION_SIGNS, TUNE_END
from ritornello.notation.form_request import FormRequest, read_form
from ritornello.notation.loading import ABC_EXTENSIONS, one_piece
from ritornello.notation.score import Context, Tempo
from ritornello.notation.theory import WHOLE, Key, Meter
from ritornello.tokenization.abc_tokenizer import names_a_file

_LONGEST_BAR = 8 * WHOLE


@dataclass
class TuneRequest:
    """None leaves a thing to the model. `asked` is the form as the user gave it."""

    asked: FormRequest
    plan: Plan
    key: Key | None = None
    meter: Meter | None = None
    chords: bool | None = None
    tempo: Tempo = field(default_factory=Tempo)
    credits: list[tuple[str, str]] = field(default_factory=list)
    opening: Opening = field(default_factory=Opening)


def prompt_text(prompt: Any, has_form: bool = False) -> str:
    """The ABC of a prompt: text, a path, None, or a `Tune`, whose last section a form may lengthen."""
    if names_a_file(prompt):
        is_abc = os.fspath(prompt).lower().endswith(ABC_EXTENSIONS)
        prompt = abc_text(prompt) if is_abc else one_piece(prompt, tunes=True)
    if isinstance(prompt, Tune):
        return prompt.abc.replace(TUNE_END + "\n", BAR_LINE) if has_form else prompt.abc
    if prompt is None or isinstance(prompt, str):
        return (prompt or "").removeprefix("<s>").removesuffix("</s>")
    raise TypeError(f"a TunesFormer continues ABC text, a file or a Tune, not {type(prompt).__name__}")


def read_request(
    text: str = "",
    form: str | None = None,
    key: str | None = None,
    meter: str | None = None,
    chords: bool | None = None,
) -> TuneRequest:
    """Raises `ValueError`, with the cause, for a request that no tune can meet."""
    limits.check(len(text), limits.TUNE_CHARACTERS, "characters in a prompt")
    codes = _global_codes(text)
    if codes and form is not None:
        raise ValueError("the prompt has control codes, so form= cannot be given as well")
    asked = read_form(codes or form) if codes or form is not None else FormRequest()  # type: ignore[arg-type]
    request = TuneRequest(asked, Plan(asked), chords=chords)
    request.key = None if key is None else _read_key(key)
    request.meter = None if meter is None else fields.read_meter(str(meter).strip())
    if grammar.CONTROL_CODE.sub("", text).strip():
        _read_prompt(text, request)
    if request.meter and not (0 < request.meter.length <= _LONGEST_BAR and 32 % request.meter.unit == 0):
        raise ValueError(
            f"cannot fill bars of M:{request.meter}: a bar is up to 8 whole notes, in 1/1 to 1/32 notes"
        )
    if conflict := request.plan.conflict():
        raise ValueError(f"impossible form: {conflict}")
    return request


def _global_codes(text: str) -> str:
    """The codes of a prompt in any placement, less the countdowns."""
    codes: list[re.Match[str]] = []
    music_start = len(re.match(rf"(?:\s|{grammar.CONTROL_CODE.pattern})*", text)[0])  # type: ignore[index]
    for code in grammar.CONTROL_CODE.finditer(text):
        after_level = codes and codes[-1][1] == "SIM"
        opens_section = (
            text[: code.start()].rstrip()[-2:] in SECTION_SIGNS and not text[code.end() :][:1].isdigit()
        )
        is_first = all(earlier[1] != code[1] for earlier in codes[:2])
        is_count = code[1] == "BARS" and (after_level or opens_section)
        if code.start() < music_start or code[1] == "SIM" or is_first or is_count:
            codes.append(code)
    return "".join(code[0] for code in codes)


def _read_key(name: str) -> Key:
    text = re.sub(r"[ -]?flat", "b", re.sub(r"[ -]?sharp", "#", grammar.plain(str(name)).strip()))
    try:
        found = fields.read_key(text)
    except NotationError:
        found = None
    if not found or not found.key or found.extra or found.shifts or found.exact:
        raise ValueError(f"a key is a capital tonic and a mode, such as D, F#m or 'A dorian'; not {name!r}")
    return found.key.respelled()


def _read_prompt(text: str, request: TuneRequest) -> None:
    numbered = re.search(r"(?m)^\W{0,3}X:", text)
    file_header, drafts = tunebook.split(text if numbered else "X:1\n" + text)
    if len(drafts) != 1:
        raise ValueError(f"a prompt is the start of one tune, and this one holds {len(drafts)}")
    lines = [
        line._replace(number=line.number - (not numbered)) for line in (*drafts[0].header, *drafts[0].body)
    ]
    music_start = next((at for at, line in enumerate(lines) if not line.letter), len(lines))
    header = [line for line in lines[:music_start] if line.text or line.letter == "X"]
    given = {line.letter for line in (*file_header, *header)}
    if music_start < len(lines):
        for letter, name, value in (("K", "key", request.key), ("M", "meter", request.meter)):
            if letter not in given and not value:
                raise ValueError(
                    f"an opening needs a {name}: give a {letter}: line or {name}= (a form goes in form=)"
                )
    supplied = (
        [] if "M" in given else [("L", "1/8")] * (not given & {"L"}) + [("M", str(request.meter or "4/4"))]
    )
    last = [] if "K" in given else [tunebook.Line(0, "K", str(request.key or "C"))]
    draft = tunebook.Draft()
    for line in (
        header[0],
        *(tunebook.Line(0, *pair) for pair in supplied),
        *header[1:],
        *last,
        *lines[music_start:],
    ):
        draft.add(line)
    reader = TuneReader()
    reader.read_start(file_header, draft)

    voice = reader.voice
    events = [event for bar in (*voice.bars, voice.open_bar) for event in bar.events]
    context: Context = events[0].context if events else voice.context
    if any(other[:2] != context[:2] for other in (*(event.context for event in events), voice.context)):
        raise ValueError("an opening cannot change key or meter")
    for letter, name in (("K", "key"), ("M", "meter")):
        if letter in given:
            if getattr(request, name) not in (None, getattr(context, name)):
                raise ValueError(
                    f"the prompt has {letter}:{getattr(context, name)}, but {name}={getattr(request, name)}"
                )
            setattr(request, name, getattr(context, name))
    request.tempo, request.credits = voice.context.tempo, reader.credits
    if voice.is_unfinished:
        raise ValueError("the opening stops inside a tuplet or a broken rhythm")
    if request.chords is False and (voice.symbol or any(event.symbol for event in events)):
        raise ValueError("the opening has chord symbols, but chords=False")
    if events and context.meter.beats:
        request.opening = fit_opening(voice.bars, voice.open_bar, request.plan, request.asked.full_bars)
    request.opening.symbol, sections = voice.symbol, request.opening.sections
    if voice.symbol and sections:
        bar, following = sections[-1][-1], len(sections)
        is_settled = bar.close and (
            following == request.plan.counts[-1] or request.plan.source(following) is not None
        )
        if is_settled or (request.opening.is_open and bar.length == bar.meter.length):
            raise ValueError("the opening ends on a chord symbol, where no new note can follow")
