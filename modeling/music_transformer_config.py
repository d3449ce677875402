"""The settings of a Music Transformer."""

from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from ritornello.modeling.shared import NamedSizes

_LEAN = {"hidden_act": "gelu", "dropout": 0.0, "norm_first": True, "absolute_positions": False}


@strict
class MusicTransformerConfig(PreTrainedConfig, NamedSizes):
    """The defaults are the network of Gomes (2023), with the vocabulary of the `duration` notation.

    Args:
        max_position_embeddings: The context: how many tokens each layer sees, the current one included.
            Sequences may be longer.
        norm_first: Normalise before each sublayer, not after it.
        absolute_positions: Add sinusoids to the embeddings. Attention is relative either way.
    """

    model_type = "music-transformer"
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["cache"]
    sizes: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {
            "num_hidden_layers": 2,
            "hidden_size": 32,
            "num_attention_heads": 2,
            "intermediate_size": 64,
            "max_position_embeddings": 512,
            **_LEAN,
        },
        "small": {
            "num_hidden_layers": 4,
            "hidden_size": 256,
            "num_attention_heads": 4,
            "max_position_embeddings": 1024,
            **_LEAN,
            "hidden_act": "relu2",
        },
        "paper": {},
    }

    vocab_size: int = 664
    num_hidden_layers: int = 6
    hidden_size: int = 512
    num_attention_heads: int = 8
    intermediate_size: int = 1024
    hidden_act: str = "relu"
    dropout: float | int = 0.1
    max_position_embeddings: int = 2048
    norm_first: bool = False
    absolute_positions: bool = True
    layer_norm_eps: float = 1e-5
    initializer_range: float = 0.02
    use_cache: bool = True
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] | None = 388
    pad_token_id: int | None = 389
    bos_token_id: int | None = 390

    def validate_architecture(self) -> None:
        if self.hidden_size % self.num_attention_heads or self.hidden_size % 2:
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be even and a multiple of "
                f"num_attention_heads ({self.num_attention_heads})"
            )
