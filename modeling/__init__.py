"""The two networks and their configs."""

import transformers  # noqa: F401  (first: see `ritornello.registration`)

from ritornello.modeling.music_transformer import MusicTransformerForCausalLM
from ritornello.modeling.music_transformer_config import MusicTransformerConfig
from ritornello.modeling.tunesformer import TunesFormerConfig, TunesFormerForCausalLM

__all__ = [
    "MusicTransformerConfig",
    "MusicTransformerForCausalLM",
    "TunesFormerConfig",
    "TunesFormerForCausalLM",
]
