"""Loads this model through the `ritornello` package, which must be installed."""

from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from ritornello.tokenization import AbcTokenizer, MidiTokenizer

__all__ = [
    "AbcTokenizer",
    "MidiTokenizer",
    "MusicTransformerConfig",
    "MusicTransformerForCausalLM",
    "TunesFormerConfig",
    "TunesFormerForCausalLM",
]
