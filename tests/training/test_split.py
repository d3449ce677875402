import random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from ritornello.notation import Performance
from ritornello.notation.form import section_slices
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training.corpus import load_corpus
from ritornello.training.families import families, sketch
from tests.music import random_performance, tune


def strain(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices("DEFGABcde", k=6)) for _ in range(8)]


def jig(*strains, header="M:6/8\nL:1/8\nK:D", upbeat=""):
    return tune(upbeat + "".join("|".join(bars) + "||" for bars in strains), header)


def variants(seed):
    first, second = strain(seed), strain(seed + 1000)
    passing = [[f"{bar[0]}f{bar[2:4]}g{bar[5]}" for bar in bars] for bars in (first, second)]
    return [
        jig(first, second),
        jig(first, second).transposed(5),
        jig(first, second, upbeat="A/B/|"),
        jig(first, second, header="M:6/4\nL:1/4\nK:D"),
        jig(*passing),
        jig(strain(seed + 2000), second),
    ]


def test_each_kind_of_variant_joins_its_tune_and_no_other():
    found = families([sketch(one) for seed in range(20) for one in variants(seed)]).reshape(20, -1)
    assert (found == found[:, :1]).all() and len(set(found[:, 0])) == 20


def test_hundreds_of_copies_are_one_family():
    sketches = [sketch(jig(strain(seed))) for seed in range(3)]
    found = families(sketches[:2] * 300 + sketches[2:])
    assert sorted(np.bincount(found)) == [1, 300, 300]


def test_a_performance_in_another_key_and_tempo_joins_its_own():
    def another(performance):
        notes = performance.notes[5:]
        return Performance.from_arrays(notes["onset"] * 1.15, notes["pitch"] + 3, notes["duration"], 64)

    songs = [random_performance(seed, notes=600, seconds=200) for seed in range(10)]
    found = families([sketch(one) for one in (*songs, *map(another, songs))])
    assert len(set(found)) == 10 and (found[:10] == found[10:]).all()


def test_families_stay_on_one_side_whatever_the_tokens(tmp_path):
    tunes = {one.abc: seed for seed in range(10) for one in variants(seed)}
    (tmp_path / "book.abc").write_text("\n".join(tunes))

    def sides(placement, seed):
        corpus = load_corpus(tmp_path, AbcTokenizer(placement), 0.2, seed, test_share=0.1)
        return [{tunes[one.abc] for one in corpus.music(split)} for split in corpus.splits]

    assert list(map(len, sides("GP", 0))) == [7, 2, 1]
    assert sides("GP", 0) == sides("SBCP", 0) != sides("GP", 1)


def test_a_table_without_validation_keeps_its_test_split_and_draws_the_rest(tmp_path):
    songs = [random_performance(seed, notes=100 + seed) for seed in range(5)]
    (tmp_path / "listed").mkdir()
    for seed, song in enumerate(songs):
        song.save(tmp_path / f"listed/{seed}.mid")
    songs[0].save(tmp_path / "copy.mid")
    (tmp_path / "listed/splits.csv").write_text(
        "file,split\n0.mid,test\n" + "".join(f"{n}.mid,train\n" for n in range(1, 5))
    )
    splits = load_corpus(tmp_path, MidiTokenizer()).splits
    assert list(splits["test"]["notes"]) == [100, 100]
    assert (len(splits["train"]), len(splits["validation"])) == (3, 1)


def test_no_held_out_section_of_real_tunebooks_is_near_one_in_training(shared):
    corpus = load_corpus(shared / "data/abc/nottingham", AbcTokenizer(), 0.2)

    def sections(split):
        steps = (
            [max(event.pitches).step for bar in one.bars[part] for event in bar.events if event.pitches]
            for one in corpus.music(split)
            for part in section_slices(one.bars)
        )
        return ["".join(map(chr, np.diff(found) + 80)) for found in steps if len(found) > 24]

    assert (
        cdist(sections("validation"), sections("train"), scorer=Levenshtein.normalized_similarity).max()
        < 0.85
    )
    assert len(corpus.splits["validation"]) == pytest.approx(0.2 * corpus.report.read, abs=1)
