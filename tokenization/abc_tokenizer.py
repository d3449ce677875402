"""TunesFormer's tokenizer."""

import os
import re
from typing import Any

from ritornello.notation import NotationError, Tune, parse_abc
from ritornello.notation.abc.grammar import CONTROL_CODE
from ritornello.notation.loading import EXTENSIONS, one_piece
from ritornello.tokenization.base import MusicTokenizer
from ritornello.tokenization.control_codes import CODES, PLACEMENTS, labelled_text

TOKENS = [{0: "<pad>", 2: "<s>", 3: "</s>"}.get(index, chr(index)) for index in range(128)] + CODES
IDS = {token: index for index, token in enumerate(TOKENS)}
TOKEN_PATTERN = r"\[(?:SECS|BARS|SIM)_\d+\]|[\s\S]"
split_tokens = re.compile(TOKEN_PATTERN).findall
_WHOLE_TUNE = re.compile(r"^\W{0,8}X:|(\|[|\]]|:\|)\s*\Z", re.MULTILINE)


def names_a_file(text: Any) -> bool:
    """Whether an input is a path rather than ABC."""
    is_name = isinstance(text, str) and "\n" not in text and text.lower().endswith(EXTENSIONS)
    return is_name or isinstance(text, os.PathLike)


class AbcTokenizer(MusicTokenizer):
    """The 179 ids of `sander-wood/tunesformer`: ASCII, then the control codes.

    A whole tune is rewritten in canonical ABC and given its codes. That is a `Tune`, a file, or text that
    has an X: field or ends with a double bar or a repeat. Other text, and any text that has codes already,
    is a prompt: it is taken as written, and gets no end token.

    Args:
        placement: Where the codes stand: `GP`, `SP`, `SCP`, `BCP` or `SBCP`.
    """

    def __init__(self, placement: str = "GP", **kwargs: Any) -> None:
        if placement not in PLACEMENTS:
            raise ValueError(f"placement must be one of {', '.join(PLACEMENTS)}, not {placement!r}")
        self.placement = placement
        super().__init__(TOKENS, placement=placement, **kwargs)

    def decode_music(self, ids: Any) -> Tune:
        """The tune in a sequence of ids, up to its first end token. Raises `NotationError` if there is none."""
        return _one_tune("".join(TOKENS[index] for index in self._piece(ids) if index < 128))

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return "".join(tokens)

    def _music_ids(self, music: Any) -> list[int] | None:
        if isinstance(music, str) and not names_a_file(music):
            if (
                CONTROL_CODE.search(music)
                or "<s>" in music
                or "K:" not in music
                or not _WHOLE_TUNE.search(music)
            ):
                return None
            music = _one_tune(music)
        tune = None if isinstance(music, bytes) else one_piece(music, tunes=True)
        if not isinstance(tune, Tune):
            raise TypeError(f"expected ABC text, a path or a Tune, not {type(music).__name__}")
        return [IDS[token] for token in split_tokens(labelled_text(tune, self.placement))]

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return split_tokens(text)


def _one_tune(text: str) -> Tune:
    errors: list[NotationError] = []
    tunes = parse_abc(text, on_error=errors.append)
    if errors:
        raise errors[0]
    if len(tunes) > 1:
        raise NotationError("one tune was expected", f"the text holds {len(tunes)}")
    return tunes[0]
