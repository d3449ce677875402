"""The model that a run starts from."""

import json
from contextlib import suppress
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from transformers import AutoConfig, GenerationConfig, PreTrainedModel
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.tokenization.base import MusicTokenizer
from ritornello.training import initialization
from ritornello.training.arguments import RunArguments

_CLASSES: dict[str, Any] = {
    "tunesformer": (TunesFormerConfig, TunesFormerForCausalLM, AbcTokenizer, "placement"),
    "music-transformer": (MusicTransformerConfig, MusicTransformerForCausalLM, MidiTokenizer, "notation"),
}
_RECALL = 5.0


def starting_model(run: RunArguments, tokenizer: MusicTokenizer, source: str | None) -> PreTrainedModel:
    """One that learns from repeats is sampled with recall, which begins them and keeps them from looping."""
    model = load_model(run, tokenizer, source) if source else new_model(run, tokenizer)
    if run.repeats and isinstance(tokenizer, MidiTokenizer):
        vars(model.generation_config).setdefault("recall", _RECALL)
    return model


def new_model(run: RunArguments, tokenizer: MusicTokenizer) -> PreTrainedModel:
    """A model that has learnt nothing yet."""
    config_class, model_class, _, _ = _CLASSES[run.model]
    config = config_class.from_size(run.size, vocab_size=len(tokenizer))
    model = model_class(_overridden(config, run.config_overrides))
    if run.recipe == "small" and run.model == "tunesformer":
        initialization.start_tunesformer(model)
    elif run.recipe == "small" and not config.absolute_positions:
        initialization.start_music_transformer(model, tokenizer.notation)
    model.generation_config = _sampling(model, tokenizer)
    return model


def load_model(run: RunArguments, tokenizer: MusicTokenizer, source: str) -> PreTrainedModel:
    """The model in a folder or on the Hub, in float32. A GPT-2 with TunesFormer's vocabulary becomes one."""
    config_class, model_class, _, _ = _CLASSES[run.model]
    saved = AutoConfig.from_pretrained(source, trust_remote_code=False)
    kind = "tunesformer" if saved.model_type == "gpt2" else saved.model_type
    if kind != run.model or saved.vocab_size != len(tokenizer):
        raise ValueError(
            f"{source} is a {saved.model_type} with {getattr(saved, 'vocab_size', 'no')} tokens, "
            f"not a {run.model} with {len(tokenizer)}"
        )
    values = saved.to_dict() | _special_ids(tokenizer)
    config = config_class(
        **{name: value for name, value in values.items() if name not in ("model_type", "placement")}
    )
    model, loading = model_class.from_pretrained(
        source,
        config=_overridden(config, run.config_overrides),
        dtype="float32",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    if unfit := [*loading["missing_keys"], *(key[0] for key in loading["mismatched_keys"])]:
        raise ValueError(f"{source} has no weights that fit {min(unfit)}; check --config_overrides")
    if not model.generation_config.do_sample:
        model.generation_config = _sampling(model, tokenizer)
    return model


def make_tokenizer(run: RunArguments, source: str | None) -> MusicTokenizer:
    """The tokenizer that the flags ask for. A saved model keeps its own, and a flag may only agree."""
    _, _, tokenizer_class, setting = _CLASSES[run.model]
    asked = getattr(run, setting)
    if source:
        ours = get_tokenizer_config(source).get(setting)
        saved = ours or getattr(AutoConfig.from_pretrained(source, trust_remote_code=False), setting, asked)
        if asked not in (None, saved):
            raise ValueError(f"{source} was trained with --{setting} {saved}, not {asked}")
        if ours:
            return tokenizer_class.from_pretrained(source)
        asked = saved
    return tokenizer_class(asked) if asked else tokenizer_class()


def _overridden(config: Any, overrides: str) -> Any:
    for pair in filter(str.strip, overrides.split(",")):
        name, _, text = (part.strip() for part in pair.partition("="))
        if not text or config.attribute_map.get(name, name) not in config.to_dict():
            raise ValueError(f"--config_overrides: {pair!r} must be name=value, with a name from config.json")
        value: Any = text
        with suppress(ValueError):
            value = json.loads(text.lower())
        try:
            setattr(config, name, float(value) if isinstance(getattr(config, name), float) else value)
        except (StrictDataclassError, ValueError) as error:
            raise ValueError(f"--config_overrides: {pair!r}: {error}") from None
    try:
        config.validate()
    except StrictDataclassError as error:
        raise ValueError(f"--config_overrides: {error}") from None
    return config


def _special_ids(tokenizer: MusicTokenizer) -> dict[str, int]:
    return {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}


def _sampling(model: PreTrainedModel, tokenizer: MusicTokenizer) -> GenerationConfig:
    length = model.config.max_position_embeddings if isinstance(tokenizer, AbcTokenizer) else 2048
    return GenerationConfig(do_sample=True, top_k=0, top_p=0.98, max_length=length, **_special_ids(tokenizer))
