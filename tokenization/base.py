"""What the two tokenizers share: a fixed vocabulary, and music wherever transformers expects text."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer
from transformers.utils import to_py_obj


class MusicTokenizer(PreTrainedTokenizer):
    """A sequence opens with the start token, and a whole piece closes with the end token.

    The end token counts as part of the piece, so truncation removes it: a piece cut short is a primer.
    """

    model_input_names: ClassVar[list[str]] = ["input_ids", "attention_mask"]

    def __init__(self, tokens: Sequence[str], **kwargs: Any) -> None:
        self._tokens = tokens
        self._ids = {token: index for index, token in enumerate(tokens)}
        defaults = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>", "padding_side": "left"}
        super().__init__(**defaults | kwargs)

    def _music_ids(self, music: Any) -> list[int] | None:
        """The ids of a whole piece, with no special tokens; None for text that is to be taken as written."""
        raise NotImplementedError

    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Encode one piece or a batch. The options are those of every tokenizer in transformers."""
        if "text_target" in kwargs:
            kwargs["text_target"] = self._prepare(kwargs["text_target"], kwargs)
        return super().__call__(self._prepare(text, kwargs), *args, **kwargs)

    def encode(self, text: Any, *args: Any, **kwargs: Any) -> list[int]:
        """The ids of one piece."""
        return super().encode(self._prepare(text, kwargs), *args, **kwargs)

    def tokenize(self, text: Any, **kwargs: Any) -> list[str]:
        """The tokens of one piece."""
        ids = self._music_ids(text)
        return super().tokenize(text, **kwargs) if ids is None else self.convert_ids_to_tokens(ids)

    def _prepare(self, music: Any, options: dict[str, Any]) -> Any:
        if music is None or options.get("is_split_into_words"):
            return music
        if isinstance(music, Iterable) and not isinstance(music, str | bytes | bytearray | memoryview):
            batch = list(music.tolist() if hasattr(music, "tolist") else music)
            if batch and isinstance(batch[0], Integral):
                return [int(index) for index in batch]
            return [self._prepare(item, options) or "" for item in batch]
        ids = self._music_ids(music)
        if ids is None:
            return music
        if options.get("add_special_tokens", True):
            ids.append(self.eos_token_id)
        return ids or ""

    def _piece(self, ids: Any) -> np.ndarray:
        """The ids of the first piece in a sequence, less special and unknown ones."""
        array = np.asarray(ids if isinstance(ids, list | np.ndarray) else to_py_obj(ids))
        if array.ndim == 2 and len(array) == 1:
            array = array[0]
        if array.ndim != 1:
            raise ValueError(f"expected one sequence of ids, not an array of shape {array.shape}")
        array = array[(array >= 0) & (array < len(self._tokens))].astype(np.int64)
        ends = np.flatnonzero(array == self.eos_token_id)
        array = array[: ends[0]] if len(ends) else array
        return array[(array != self._ids["<pad>"]) & (array != self._ids.get("<s>", -1))]

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        if token_ids_1 is not None:
            raise ValueError("music is not encoded in pairs; pass a list for a batch")
        return token_ids_0 if self.bos_token_id is None else [self.bos_token_id, *token_ids_0]

    def get_special_tokens_mask(
        self, token_ids_0: list[int], token_ids_1: None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if not already_has_special_tokens:
            token_ids_0 = self.build_inputs_with_special_tokens(token_ids_0, token_ids_1)
        special = set(self.all_special_ids)
        return [int(index in special) for index in token_ids_0]

    @property
    def vocab_size(self) -> int:
        return len(self._tokens)

    def get_vocab(self) -> dict[str, int]:
        return self._ids | self.added_tokens_encoder

    def _convert_token_to_id(self, token: str) -> int:
        if token not in self._ids:
            raise ValueError(f"{token!r} is not in the vocabulary")
        return self._ids[token]

    def _convert_id_to_token(self, index: int) -> str:
        return self._tokens[index] if 0 <= index < len(self._tokens) else ""
