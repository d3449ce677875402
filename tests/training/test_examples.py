from collections import Counter
from functools import partial

import numpy as np
import pytest
from datasets import Dataset

from ritornello.notation import Performance
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training import batches
from ritornello.training.augmentation import vary_performance, vary_tune
from ritornello.training.corpus import load_corpus
from tests.music import pitches, random_performance, tune


def test_a_tune_is_drawn_as_written_and_written_out_in_keys_that_players_use(tmp_path):
    original, tokenizer = tune("|:A,D|EF:|GA|^Gd'||"), AbcTokenizer()
    original.save(tmp_path / "a.abc")
    pieces = load_corpus(tmp_path, tokenizer).splits["train"]
    examples = batches.WholeTunes(
        pieces, 1024, 0, partial(vary_tune, tokenizer=tokenizer, transpose=6), 0.5, 1
    )
    drawn = [examples[at][0].tolist() for at in range(200)]
    tunes = list(map(tokenizer.decode_music, drawn))
    assert drawn == list(map(tokenizer.encode, tunes))
    assert all((np.diff(pitches(one)) == np.diff(pitches(original))).all() for one in tunes)
    keys = Counter(str(one.key) for one in tunes)
    assert keys.keys() == {"C", "B", "Bb"} and 80 < keys["C"] < 120  # no higher, and not below the G string
    assert 80 < sum(one.form.bars == [2, 2, 2] for one in tunes) < 120
    assert examples[7][0].tolist() == drawn[7]


def test_augmentation_keeps_to_its_ranges_and_zero_turns_it_off():
    song, random = random_performance(0), np.random.default_rng(0)
    assert vary_performance(song.notes, random, 0, 0, 0) == song
    song.notes["velocity"] = 64
    drawn = [vary_performance(song.notes, random, 2, 0.1, 3) for _ in range(200)]
    assert {one.notes["pitch"][0] - song.notes["pitch"][0] for one in drawn} == set(range(-2, 3))
    assert {one.notes["velocity"][0] for one in drawn} == set(range(61, 68))
    stretches = [one.seconds / song.seconds for one in drawn]
    assert (min(stretches), max(stretches)) == pytest.approx((1 / 1.1, 1.1), abs=0.01)


def accompanied(bars, bar=1.7):
    """The same four bass notes in each bar, under a tune that never comes again. Durations number the notes."""
    random = np.random.default_rng(0)
    onsets = np.repeat(np.arange(4 * bars), 2) * bar / 4 + random.uniform(0.1, 0.12, 8 * bars)
    keys = np.column_stack((np.tile((36, 43, 48, 52), bars), random.integers(60, 96, 4 * bars))).ravel()
    return Performance.from_arrays(np.sort(onsets), keys, (1 + np.arange(8 * bars)) / 1e4, 64)


@pytest.mark.parametrize("seed", range(5))
def test_a_repeat_goes_back_whole_bars_and_loses_no_note(seed):
    song = accompanied(120)
    notes = vary_performance(song.notes, np.random.default_rng(seed), 0, 0, 0, repeats=1).notes
    numbers = np.rint(notes["duration"] * 1e4).astype(int) - 1
    assert (notes["pitch"] == song.notes["pitch"][numbers]).all()
    assert set(Counter(numbers).values()) == {1, 2} and set(numbers) == set(range(len(song)))
    assert len(notes) > 1.7 * len(song)
    jumps = np.flatnonzero(np.diff(numbers) != 1)
    bars = (numbers[jumps] + 1 - numbers[jumps + 1]) / 8
    assert (bars == bars.round()).all() and 15 <= 1.7 * bars.min() <= 1.7 * bars.max() <= 36
    assert np.diff(notes["onset"][::2]) == pytest.approx(1.7 / 4, abs=0.04)  # the beat goes on
    steps = (notes["onset"] - song.notes["onset"][numbers]) * 100
    assert steps == pytest.approx(steps.round())  # so both times have the same tokens


def test_repeats_are_a_share_of_the_passages():
    song, random = accompanied(2000), np.random.default_rng(0)
    added = len(vary_performance(song.notes, random, 0, 0, 0, repeats=0.3)) / len(song) - 1
    assert added == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize(
    "onsets", [[0], [0, 0], [0, 5, 14], [0, 100, 300], np.arange(0, 60, 0.05), np.arange(0, 120, 1.0)]
)
def test_a_piece_with_nowhere_to_go_back_to_has_no_repeats(onsets):
    song = Performance.from_arrays(onsets, np.arange(len(onsets)) % 128, 0.5, 64)
    assert vary_performance(song.notes, np.random.default_rng(0), 0, 0, 0, repeats=1) == song


def test_a_change_of_tempo_rounds_once_so_an_even_beat_stays_even(tmp_path):
    Performance([(0.1234 * beat, 60, 0.1, 64) for beat in range(150)]).save(tmp_path / "a.mid")
    tokenizer = MidiTokenizer()
    pieces = load_corpus(tmp_path, tokenizer).splits["train"]
    vary = partial(vary_performance, transpose=0, tempo=0.2, velocity=0)
    examples = batches.RandomWindows(pieces, 1024, 0, tokenizer, vary, "full")
    for at in range(30):
        onsets = tokenizer.decode_music(examples[at][0]).notes["onset"]
        line = np.polyval(np.polyfit(range(150), onsets, 1), range(150))
        assert (
            np.ptp(onsets - line) < 0.012
        )  # one step of the grid, and the file's ticks; twice rounded is 0.02


def test_an_epoch_has_every_tune_and_little_padding():
    lengths = np.random.default_rng(0).integers(50, 500, 400)
    rows = [[index] * length for index, length in enumerate(lengths)]
    pieces = Dataset.from_dict(
        {
            "ids": rows,
            "length": lengths,
            "written_out_ids": [row * 2 for row in rows],
            "written_out_length": 2 * lengths,
        }
    )
    examples = batches.WholeTunes(pieces, 1024, 0, lambda ids, random: ids, 0.5, per_step=8)
    labels = [
        batches.collate([examples[at + row] for row in range(8)], 1024)["labels"] for at in range(0, 400, 8)
    ]
    assert all(batch.shape[1] % 16 == 0 and batch.shape[1] <= 1024 for batch in labels)
    assert sorted(int(row[0]) for batch in labels for row in batch) == list(range(400))
    assert sum((batch < 0).sum() for batch in labels) < 0.1 * sum(batch.numel() for batch in labels)


def test_windows_grow_during_a_run_or_come_one_from_each_piece(tmp_path):
    for pitch, notes in ((50, 100), (60, 900), (70, 100), (80, 100)):
        Performance([(beat / 4, pitch, 0.1, 64) for beat in range(notes)]).save(tmp_path / f"{pitch}.mid")
    (tmp_path / "splits.csv").write_text(
        "file,split\n50.mid,train\n60.mid,train\n70.mid,train\n80.mid,validation"
    )
    pieces = load_corpus(tmp_path, MidiTokenizer()).splits["train"]
    windows = partial(
        batches.RandomWindows, pieces, 64, 0, MidiTokenizer(), lambda notes, _: Performance(notes)
    )
    growing = windows("growing")
    growing.size = 100
    assert [list(map(len, growing[at])) for at in (0, 50, 99)] == [[16] * 4, [32] * 2, [64]]
    each = windows("one-a-piece")
    for epoch in range(3):
        assert sorted(each[3 * epoch + at][0].min() for at in range(3)) == [50, 60, 70]
