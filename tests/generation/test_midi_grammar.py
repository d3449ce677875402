import re
from collections import Counter

import pytest
import torch

from ritornello.generation import MidiConstraint
from ritornello.generation.midi_writer import primer_ids
from ritornello.notation import Performance
from ritornello.tokenization import MidiTokenizer
from tests import tiny
from tests.music import random_performance

DURATION_GRAMMAR = re.compile(
    r"((Velocity_\d+ )?NoteOn_\d+ (Duration_400 )*Duration_(?!400)\d+ |TimeShift_\d+ )*(</s> )?"
)


def assert_grammatical(tokenizer, ids):
    tokens = [token for token in tokenizer.convert_ids_to_tokens(ids) if token not in ("<s>", "<pad>")]
    if tokenizer.notation == "duration":
        assert DURATION_GRAMMAR.fullmatch(" ".join(tokens) + " " * bool(tokens))
    sounding = Counter()
    for kind, _, pitch in (token.partition("_") for token in tokens):
        sounding[pitch] += (kind == "NoteOn") - (kind == "NoteOff")
        assert sounding[pitch] >= 0


@pytest.mark.parametrize("notation", ["duration", "note-off"])
def test_the_pipeline_and_plain_generate_keep_the_grammar(notation):
    play = tiny.player(notation)
    for result in play(max_new_tokens=101, num_return_sequences=8, seed=0):
        assert_grammatical(play.tokenizer, result["token_ids"])
        assert result["finish_reason"] == ("stop" if result["token_ids"][-1] == 388 else "length")
    constraint = MidiConstraint(play.tokenizer, 50)
    for row in play.model.generate(
        torch.full((8, 1), 390), do_sample=True, max_new_tokens=50, logits_processor=[constraint]
    ):
        assert_grammatical(play.tokenizer, row.tolist())


def test_a_primer_is_never_cut_inside_a_note():
    tokenizer, piece = MidiTokenizer(), random_performance(0)
    for tokens in range(120):
        ids = primer_ids(tokenizer, piece, tokens)
        assert tokens - 4 <= len(ids) - 1 <= tokens
        assert_grammatical(tokenizer, ids)


@pytest.mark.parametrize("notation", ["duration", "note-off"])
def test_seconds_is_the_length_of_the_piece_even_past_the_context(notation):
    play = tiny.player(notation, max_position_embeddings=32)
    primer = Performance([(0, 60, 1, 82), (1, 62, 0.5, 82)])
    for result in play(primer, seconds=30, num_return_sequences=2, seed=0):
        assert 27 < result["music"].seconds <= 30.001
        assert result["music"].notes[0] == primer.notes[0]
        assert (len(result["token_ids"]) > 64, result["finish_reason"]) == (True, "length")
    with pytest.raises(ValueError, match="primer alone"):
        play(primer, seconds=0.5)


def test_a_constraint_can_go_on_from_its_own_output():
    play = tiny.player()
    options = {
        "max_new_tokens": 8,
        "min_new_tokens": 8,
        "logits_processor": [MidiConstraint(play.tokenizer, 8)],
    }
    ids = play.model.generate(play.model.generate(**options), **options)
    assert ids.shape == (1, 17) and 388 not in ids
