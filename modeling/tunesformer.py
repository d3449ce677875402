"""TunesFormer (Wu and Sun, 2023): GPT-2 over the characters of ABC and 51 control codes."""

from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict
from transformers import GPT2Config, GPT2LMHeadModel

from ritornello.modeling.cache import InPlaceGenerationMixin
from ritornello.modeling.shared import NamedSizes

_LEAN = {"activation_function": "gelu", "resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}


@strict
class TunesFormerConfig(GPT2Config, NamedSizes):
    """A `GPT2Config` whose defaults are the published network."""

    model_type = "tunesformer"
    sizes: ClassVar[dict[str, dict[str, Any]]] = {
        "tiny": {"n_layer": 2, "n_embd": 32, "n_head": 2, **_LEAN},
        "small": {"n_layer": 4, "n_embd": 256, "n_head": 4, **_LEAN},
        "paper": {},
    }

    vocab_size: int = 179
    pad_token_id: int | None = 0
    bos_token_id: int | None = 2
    eos_token_id: int | list[int] | None = 3


class TunesFormerForCausalLM(InPlaceGenerationMixin, GPT2LMHeadModel):
    """The weights and the computation are those of a stock GPT-2."""

    config: TunesFormerConfig
