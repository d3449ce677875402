import csv
import io

import mido
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from ritornello.notation import Performance, read_midi
from ritornello.tokenization import MidiTokenizer
from tests.music import random_performance, worst_error

TOKENIZERS = {notation: MidiTokenizer(notation) for notation in ("duration", "note-off")}
both = pytest.mark.parametrize("tokenizer", TOKENIZERS.values(), ids=TOKENIZERS)
PHRASE = Performance([(0, 60, 0.5, 80), (0, 64, 1.5, 80), (0.5, 60, 4.25, 127)])


def test_note_off_has_the_common_ids():
    ids = TOKENIZERS["note-off"](PHRASE)["input_ids"]
    assert ids == [390, 376, 60, 64, 305, 188, 387, 60, 355, 192, 355, 355, 355, 280, 188, 388]
    assert TOKENIZERS["note-off"].pad_token_id == 389


def test_a_duration_follows_each_note_on_and_long_ones_add_up():
    assert TOKENIZERS["duration"].decode(TOKENIZERS["duration"].encode(PHRASE)) == (
        "<s> Velocity_20 NoteOn_60 Duration_50 NoteOn_64 Duration_150 "
        "TimeShift_50 Velocity_31 NoteOn_60 Duration_400 Duration_25 </s>"
    )


@both
@pytest.mark.parametrize("seed", range(15))
def test_a_round_trip_loses_no_note_and_never_drifts(tokenizer, seed):
    original = random_performance(seed, notes=200, seconds=[2, 20, 2000][seed % 3])
    ids = tokenizer.encode(original)
    decoded = read_midi(tokenizer.decode_music(ids).to_midi())
    assert worst_error(original, decoded) <= 0.005 + 1e-6
    assert np.abs(np.sort(original.notes["velocity"]) - np.sort(decoded.notes["velocity"])).max() <= 2


@both
@given(ids=st.lists(st.integers(-5, 700) | st.sampled_from([60, 188, 260, 663]), max_size=60))
def test_any_ids_decode_to_midi_that_mido_opens(tokenizer, ids):
    performance = tokenizer.decode_music(ids)
    messages = mido.MidiFile(file=io.BytesIO(performance.to_midi()))
    assert sum(message.type == "note_on" for message in messages) == len(performance)


@both
def test_every_kind_of_input_gives_the_same_ids(tokenizer, tmp_path):
    path = tmp_path / "a piece.mid"
    PHRASE.save(path)
    ids = tokenizer.encode(PHRASE)
    text = tokenizer.decode(ids[1:])
    assert tokenizer([path, str(path), path.read_bytes(), text])["input_ids"] == [ids] * 4
    assert tokenizer.decode_music(torch.tensor([ids])) == tokenizer.decode_music(ids)
    assert tokenizer.encode(PHRASE, add_special_tokens=False) == ids[1:-1]
    assert tokenizer([Performance()], add_special_tokens=False)["input_ids"] == [[]]
    with pytest.raises(FileNotFoundError):
        tokenizer("missing.mid")


@both
def test_padding_and_truncation(tokenizer):
    long = random_performance(0)
    batch = tokenizer(
        [PHRASE, long],
        padding=True,
        truncation=True,
        max_length=30,
        return_tensors="pt",
        return_special_tokens_mask=True,
    )
    short = tokenizer.encode(PHRASE)
    assert batch["input_ids"].tolist() == [[389] * (30 - len(short)) + short, tokenizer.encode(long)[:30]]
    assert batch["attention_mask"].sum(1).tolist() == [len(short), 30]
    assert torch.equal(
        batch["special_tokens_mask"].bool(), (batch["input_ids"] >= 388) & (batch["input_ids"] <= 390)
    )


@both
def test_saving_and_loading(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert (loaded.get_vocab(), loaded.encode(PHRASE)) == (tokenizer.get_vocab(), tokenizer.encode(PHRASE))


@both
def test_all_of_pop909(tokenizer, shared):
    with open(shared / "data/pop909/splits.csv") as table:
        songs = [read_midi(shared / "data/pop909" / row["file"]) for row in csv.DictReader(table)]
    assert len(songs) == 909
    errors = [
        worst_error(song, read_midi(tokenizer.decode_music(tokenizer.encode(song)).to_midi()))
        for song in songs
    ]
    assert max(errors) <= 0.005 + 1e-6
