import numpy as np
import pytest
from datasets import Dataset

from ritornello.notation import parse_abc
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training import batches
from ritornello.training.corpus import load_corpus
from tests.music import random_abc, random_performance, tune


def texts(dataset):
    return [AbcTokenizer().decode(ids) for ids in dataset["ids"]]


def test_a_tune_is_taught_as_written_written_out_and_in_another_key(tmp_path):
    tune("|:CD|EF:|").save(tmp_path / "a.abc")
    splits, _ = load_corpus([tmp_path], AbcTokenizer(), 0.1, 0)
    written, written_out, moved = texts(splits["train"])
    assert written == "<s>[SECS_1][BARS_2]L:1/8\nM:2/4\nK:C\n|: C2 D2 | E2 F2 :|</s>"
    assert written_out.startswith(
        "<s>[SECS_2][BARS_2][SIM_10][BARS_2]L:1/8\nM:2/4\nK:C\n C2 D2 | E2 F2 || C2"
    )
    assert "K:C\n" not in moved and "[SIM_10]" in moved


def test_a_tune_and_its_copies_in_other_keys_stay_on_one_side(tmp_path):
    tunes = [parse_abc(random_abc(seed))[0] for seed in range(12)]
    (tmp_path / "book.abc").write_text(
        "\n".join(one.transposed(shift).abc for one in tunes for shift in (0, 2))
    )
    splits, _ = load_corpus([tmp_path], AbcTokenizer(), 0.5, 0)

    def openings(split):
        notes = (AbcTokenizer().decode_music(ids).to_performance().notes for ids in splits[split]["ids"])
        return {tuple(np.diff(found["pitch"][:13])) for found in notes}

    assert len(openings("train")) == len(openings("validation")) == 6
    assert not openings("train") & openings("validation")


def test_splits_csv_is_honoured_and_its_gaps_are_reported(tmp_path):
    for seed in range(4):
        random_performance(seed, notes=10 + seed).save(tmp_path / f"{seed}.mid")
    table = "File,Split\r\n0.mid,test\r\n\r\n1.mid, Train\r\n2.mid,validation\r\n9.mid,train\r\n"
    (tmp_path / "splits.csv").write_text(table, encoding="utf-8-sig", newline="")
    splits, report = load_corpus([tmp_path], MidiTokenizer(), 0.1, 0)
    assert {name: list(split["notes"]) for name, split in splits.items()} == {
        "test": [10],
        "train": [11],
        "validation": [12],
    }
    assert report.causes == {"not named in splits.csv": 1, "in splits.csv but not found": 1}
    (tmp_path / "splits.csv").write_text("file,split\n0.mid,dev\n")
    with pytest.raises(ValueError, match="'dev'"):
        load_corpus([tmp_path], MidiTokenizer(), 0.1, 0)


def pieces(lengths):
    return Dataset.from_dict(
        {"ids": [[index] * length for index, length in enumerate(lengths)], "length": lengths}
    )


def test_an_epoch_has_every_piece_and_little_padding():
    lengths = np.random.default_rng(0).integers(50, 900, 400).tolist()
    examples = batches.WholePieces(pieces(lengths), 1024, 0, batch_size=8)
    labels = [batches.collate([examples[at + row] for row in range(8)])["labels"] for at in range(0, 400, 8)]
    assert sorted(int(row[0]) for batch in labels for row in batch) == list(range(400))
    assert sum(lengths) / sum(batch.numel() for batch in labels) > 0.9


def test_windows_grow_during_a_run():
    examples = batches.RandomWindows(pieces([300, 500]), 64, 0, lambda ids, random: ids, grow=True)
    examples.size = 100
    assert [list(map(len, examples[at])) for at in (0, 50, 99)] == [[16] * 4, [32] * 2, [64]]
