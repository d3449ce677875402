"""A key-value cache that grows in place. The stock one copies itself for every token."""

from typing import Any

import torch
from transformers import Cache, GenerationMixin
from transformers.cache_utils import DynamicLayer

_ROOM = 128
_QUICKLY_COPIED = 2**17  # numbers


class _Layer(DynamicLayer):
    """`keys` and `values` are the filled part of a larger store. Whatever else replaces them is copied in."""

    keys: torch.Tensor
    values: torch.Tensor
    store: torch.Tensor | None = None

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        stop, store = start + keys.shape[2], self.store
        if stop * keys.numel() < _QUICKLY_COPIED * keys.shape[2]:
            return super().update(keys, values)
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
        if store is None or stop > store.shape[3] or self.keys.data_ptr() != store.data_ptr():
            store = self.store = keys.new_empty(2, *keys.shape[:2], stop + _ROOM, keys.shape[3])
            if start:
                store[0, :, :, :start], store[1, :, :, :start] = self.keys, self.values
        store[0, :, :, start:stop], store[1, :, :, start:stop] = keys, values
        self.keys, self.values = store[:, :, :, :stop]
        return self.keys, self.values


def growing_cache() -> Cache:
    return Cache(layer_class_to_replicate=_Layer)


class InPlaceGenerationMixin(GenerationMixin):
    """Gives `generate` that cache, where it would have made the stock one."""

    def _prepare_cache_for_generation(
        self, config: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any
    ) -> None:
        is_ours = inputs.get("cache") is None and config.cache_implementation in (None, "dynamic")
        super()._prepare_cache_for_generation(config, inputs, *args, **kwargs)
        if is_ours and not config.is_assistant and (cache := inputs.get("cache")) is not None:
            cache.layers = [_Layer() if type(layer) is DynamicLayer else layer for layer in cache.layers]
