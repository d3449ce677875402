"""Lets a TunesFormer write as it likes, to measure it without the constraints."""

from ritornello.generation.abc_text import AbcWriter
from ritornello.generation.request import TuneRequest
from ritornello.generation.tune_writer import TuneWriter
from ritornello.generation.writer import INVALID, LENGTH, STOP, Steps, Writer
from ritornello.notation import NotationError, Tune
from ritornello.notation.abc.writer import SECTION_SIGNS, music_text
from ritornello.tokenization.abc_tokenizer import TOKENS, AbcTokenizer, split_tokens


def _outcome(writer: Writer, tokenizer: AbcTokenizer) -> tuple[Tune | None, str]:
    try:
        tune = tokenizer.decode_music(writer.ids)
    except NotationError:
        return None, INVALID
    return tune, STOP if writer.ids[-1] == tokenizer.eos_token_id else LENGTH


class FreeWriter(AbcWriter):
    """Continues a prompt exactly as it is written."""

    def __init__(self, tokenizer: AbcTokenizer, text: str, max_new_tokens: int) -> None:
        super().__init__(tokenizer.build_inputs_with_special_tokens([]))
        self.ids += tokenizer.convert_tokens_to_ids(split_tokens(text))
        self.tokenizer, self.most, self.first_new = tokenizer, max_new_tokens, len(self.ids)

    def steps(self) -> Steps[None]:
        while len(self.ids) - self.first_new < self.most and self.ids[-1] != self.tokenizer.eos_token_id:
            self.ids.append((yield None))

    def outcome(self) -> tuple[Tune | None, str]:
        return _outcome(self, self.tokenizer)


class PromptedWriter(TuneWriter):
    """Writes a request's codes, header and opening, and leaves the music to the model.

    Where codes stand inside the tune, the requested ones replace those with which the model opens a section.
    """

    def __init__(self, tokenizer: AbcTokenizer, request: TuneRequest, max_new_tokens: int) -> None:
        super().__init__(tokenizer, request)
        self.tokenizer, self.most = tokenizer, max_new_tokens

    def steps(self) -> Steps[None]:
        opening = self.request.opening
        yield from self.write_head()
        for index in range(max(1, len(opening.sections))):
            yield from self.open_section(index)
            self.write_given(index)
        if opening.is_open:
            self.count_down()
            events = opening.sections[-1][-1].events
            self.say(opening.texts[-1][-1].opening + music_text(events, events[0].context))
        self.say(self.symbol)
        if opening.is_open or self.symbol:
            self.first_new = len(self.ids)
        while len(self.ids) - self.first_new < self.most and self.ids[-1] != self.end_id:
            token = yield None
            is_new_section = (
                TOKENS[token].startswith(("[SECS", "[SIM")) and self.text_from(-2) in SECTION_SIGNS
            )
            if (
                is_new_section
                and self.placement != "GP"
                and len(self.sections) < len(self.request.asked.bars)
            ):
                yield from self.open_section(len(self.sections))
            else:
                self.ids.append(token)
        del self.ids[self.first_new + self.most :]

    def outcome(self) -> tuple[Tune | None, str]:
        return _outcome(self, self.tokenizer)
