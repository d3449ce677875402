"""Write a TunesFormer as a stock GPT-2, which needs nothing of ours to load."""

import copy
import json
from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel

from ritornello.tokenization.abc_tokenizer import IDS, TOKEN_PATTERN, AbcTokenizer

_SPECIAL = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}


def save_as_gpt2(model: GPT2LMHeadModel, tokenizer: AbcTokenizer, folder: str | Path) -> None:
    """Save the weights, the configs and a `tokenizer.json`. The config notes the codes' `placement`.

    That tokenizer takes text as it is written, and raises an error for a character outside ASCII.
    """
    ids = {f"{role}_id": IDS[token] for role, token in _SPECIAL.items()}
    settings = model.config.to_dict() | ids | {"placement": tokenizer.placement}
    for ours in ("model_type", "auto_map", "architectures"):
        settings.pop(ours, None)
    with torch.device("meta"):
        stock = GPT2LMHeadModel(GPT2Config(**settings))
    stock.load_state_dict(model.state_dict(), assign=True)
    stock.tie_weights()
    stock.generation_config = (
        copy.deepcopy(model.generation_config)
        if model.generation_config.do_sample
        else GenerationConfig(do_sample=True, top_k=0, top_p=0.9, max_length=model.config.n_positions)
    )
    stock.generation_config.update(**ids)
    stock.save_pretrained(folder)

    _stock_tokenizer().save(str(Path(folder, "tokenizer.json")))
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # the name that transformers 4 knows too
        "model_input_names": tokenizer.model_input_names,
        "model_max_length": model.config.n_positions,
        "padding_side": "left",
        "clean_up_tokenization_spaces": False,
    }
    text = json.dumps(tokenizer_config | _SPECIAL, indent=2) + "\n"
    Path(folder, "tokenizer_config.json").write_text(text, encoding="utf-8")


def _stock_tokenizer() -> Tokenizer:
    # With an unknown token that has no id, WordLevel raises an error where BPE would drop the character.
    tokenizer = Tokenizer(models.WordLevel(IDS, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN_PATTERN), "isolated")
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", IDS["<s>"])])
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens(list(_SPECIAL.values()))
    return tokenizer
