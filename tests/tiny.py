"""Tiny models with random weights, which follow no rule of their own."""

import torch

from ritornello.generation import MusicGenerationPipeline
from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from ritornello.tokenization import AbcTokenizer, MidiTokenizer


def tunesformer(**settings):
    torch.manual_seed(0)
    return TunesFormerForCausalLM(
        TunesFormerConfig.from_size("tiny", initializer_range=0.2, **settings)
    ).eval()


def music_transformer(**settings):
    torch.manual_seed(0)
    return MusicTransformerForCausalLM(
        MusicTransformerConfig.from_size("tiny", initializer_range=0.2, **settings)
    ).eval()


def composer(placement="GP", **settings):
    return MusicGenerationPipeline(tunesformer(n_layer=1, **settings), AbcTokenizer(placement))


def player(notation="duration", **settings):
    tokenizer = MidiTokenizer(notation)
    return MusicGenerationPipeline(music_transformer(vocab_size=len(tokenizer), **settings), tokenizer)
