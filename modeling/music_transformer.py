"""The Music Transformer: a decoder with relative attention."""

from typing import Any, ClassVar

import torch
from torch import nn
from transformers import Cache, DynamicCache, PreTrainedModel, initialization
from transformers.activations import ACT2FN
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_outputs import CausalLMOutputWithPast
from transformers.modeling_utils import slice_logits_to_keep
from transformers.utils import can_return_tuple
from transformers.utils.deprecation import deprecate_kwarg

from ritornello.modeling.cache import InPlaceGenerationMixin
from ritornello.modeling.dropout import Dropout
from ritornello.modeling.music_transformer_config import MusicTransformerConfig
from ritornello.modeling.relative_attention import relative_attention
from ritornello.modeling.shared import sinusoids


class Attention(nn.Module):
    def __init__(self, config: MusicTransformerConfig, index: int) -> None:
        super().__init__()
        width = config.hidden_size
        self.index, self.heads, self.dropout = index, config.num_attention_heads, config.dropout
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.distances = nn.Parameter(torch.empty(config.max_position_embeddings, width // self.heads))

    def forward(
        self, hidden: torch.Tensor, visible: torch.Tensor | None, cache: Cache | None, length: int
    ) -> torch.Tensor:
        # (batch, tokens, 3 * width) to three of (batch, heads, tokens, width / heads)
        query, key, value = (
            self.qkv(hidden).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        )
        if cache is not None:
            key, value = (states[:, :, :length] for states in cache.update(key, value, self.index))
        dropout = self.dropout if self.training else 0.0
        mixed = relative_attention(query, key, value, self.distances, visible, dropout)
        return self.out(mixed.transpose(1, 2).flatten(2))


class Layer(GradientCheckpointingLayer):
    def __init__(self, config: MusicTransformerConfig, index: int) -> None:
        super().__init__()
        self.norm_first = config.norm_first
        self.attention = Attention(config, index)
        self.attention_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.up = nn.Linear(config.hidden_size, config.intermediate_size)
        self.activation = ACT2FN[config.hidden_act]
        self.down = nn.Linear(config.intermediate_size, config.hidden_size)
        self.feed_forward_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = Dropout(config.dropout)

    def feed_forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.down(self.dropout(self.activation(self.up(hidden))))

    def forward(
        self, hidden: torch.Tensor, visible: torch.Tensor | None, length: int, cache: Cache | None = None
    ) -> torch.Tensor:
        if self.norm_first:
            hidden = hidden + self.dropout(
                self.attention(self.attention_norm(hidden), visible, cache, length)
            )
            return hidden + self.dropout(self.feed_forward(self.feed_forward_norm(hidden)))
        hidden = self.attention_norm(hidden + self.dropout(self.attention(hidden, visible, cache, length)))
        return self.feed_forward_norm(hidden + self.dropout(self.feed_forward(hidden)))


class MusicTransformerForCausalLM(PreTrainedModel, InPlaceGenerationMixin):
    """Predicts the next token of a MIDI piece. Both `AutoModel` and `AutoModelForCausalLM` load it."""

    config: MusicTransformerConfig
    supports_gradient_checkpointing = True
    _input_embed_layer = "embedding"
    _no_split_modules: ClassVar[list[str]] = ["Layer"]
    _tied_weights_keys: ClassVar[dict[str, str]] = {"lm_head.weight": "embedding.weight"}

    def __init__(self, config: MusicTransformerConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size, config.hidden_size)
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, index) for index in range(config.num_hidden_layers))
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, Attention):
            initialization.normal_(module.distances, std=self.config.initializer_range)
        elif isinstance(module, nn.Embedding):
            # Embeddings are not scaled, so they must start as large as the sinusoids beside them.
            initialization.normal_(module.weight, std=1.0 if self.config.absolute_positions else 0.2)
        else:
            super()._init_weights(module)

    @deprecate_kwarg("past_key_values", "5.40.0", new_name="cache")
    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        position_ids: torch.Tensor | None = None,
        cache: Cache | None = None,
        inputs_embeds: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        use_cache: bool | None = None,
        output_hidden_states: bool | None = None,
        logits_to_keep: int | torch.Tensor = 0,
        **kwargs: Any,
    ) -> CausalLMOutputWithPast:
        """The arguments are those of any causal model in transformers. `labels` are shifted here."""
        if (input_ids is None) == (inputs_embeds is None):
            raise ValueError("give either input_ids or inputs_embeds")
        if kwargs.get("output_attentions"):
            raise ValueError("output_attentions is not offered: the whole table of weights is never built")
        hidden = self.embedding(input_ids) if inputs_embeds is None else inputs_embeds
        if use_cache is None:
            use_cache = self.config.use_cache and not self.training
        if use_cache and cache is None:
            cache = DynamicCache(config=self.config)
        tokens = hidden.shape[1]
        length = tokens + (0 if cache is None else int(cache.get_seq_length()))
        visible = _visible(attention_mask, length)

        if self.config.absolute_positions:
            if position_ids is None and visible is not None:
                position_ids = visible[:, 0, -1].cumsum(-1)[:, -tokens:] - 1
            elif position_ids is None:
                position_ids = torch.arange(length - tokens, length, device=hidden.device)
            hidden = hidden + sinusoids(position_ids, hidden.shape[-1]).to(hidden.dtype)
        hidden = self.dropout(hidden)
        states = []
        for layer in self.layers:
            if output_hidden_states:
                states.append(hidden)
            hidden = layer(hidden, visible, length, cache=cache)
        hidden = self.norm(hidden)

        logits = self.lm_head(slice_logits_to_keep(hidden, logits_to_keep))
        return CausalLMOutputWithPast(
            loss=None if labels is None else self.loss_function(logits, labels, logits.shape[-1], **kwargs),
            logits=logits,
            cache=cache,
            hidden_states=(*states, hidden) if output_hidden_states else None,
        )


def _visible(mask: torch.Tensor | None, length: int) -> torch.Tensor | None:
    """A padding mask, or the four-dimensional one that `generate` makes for a static cache, as booleans."""
    if mask is None:
        return None
    if mask.ndim == 2:
        return mask[:, None, None, :length].bool()
    return mask[..., :length] == 0 if mask.is_floating_point() else mask[..., :length]
