"""Music to ids and back."""

import transformers  # noqa: F401  (first: see `ritornello.registration`)

from ritornello.tokenization.abc_tokenizer import AbcTokenizer
from ritornello.tokenization.midi_tokenizer import MidiTokenizer

__all__ = ["AbcTokenizer", "MidiTokenizer"]
