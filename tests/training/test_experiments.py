import json
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from ritornello.cli import main
from ritornello.notation import Performance, parse_abc
from ritornello.tokenization import MidiTokenizer
from ritornello.training.experiments import case_study, compare_notations, compare_placements, form_protocol
from ritornello.training.experiments.continuations import Protocol, cut, span
from tests.music import random_abc, random_performance

TINY = ["--size", "tiny", "--use_cpu", "--eval_strategy", "no"]


def test_the_thesis_experiment_has_equal_budgets_and_lengths_and_resumes(tmp_path, monkeypatch, capsys):
    songs, out = tmp_path / "songs", tmp_path / "out"
    songs.mkdir()
    for seed in range(8):
        random_performance(seed, notes=200, seconds=40).save(songs / f"{seed}.mid")
    flags, protocol = [*TINY, "--test_share", "0.25"], Protocol(2, 2, 20, 100)
    [result] = compare_notations([str(songs)], out, 2, flags, protocol)["corpora"].values()

    assert len({run["tokens_seen"] for run in result["training"].values()}) == 1
    assert result["statistics"]["duration"]["pieces"] == [5, 1, 2]
    lengths = [len(MidiTokenizer().encode(path, add_special_tokens=False)) for path in songs.iterdir()]
    assert result["statistics"]["duration"]["tokens"] == np.mean(lengths)
    for step in (out / "steps").glob("*-continuations.json"):
        assert [len(ids) for ids in json.loads(step.read_text())["ids"]] == [101] * 4
    whole, shortened = (
        np.array([result[basis][notation]["seconds"]["values"] for notation in ("duration", "note-off")])
        for basis in ("equal_tokens", "equal_seconds")
    )
    np.testing.assert_allclose(shortened.max(0), whole.min(0), atol=0.011)
    assert (out / "structureness.png").read_bytes().startswith(b"\x89PNG")

    table, weights = (out / "results.md").read_text(), out / "models/songs-duration/model.safetensors"
    assert re.search(r"\| duration +\| +4 \|", table) and re.search(r"\| real +\| +2 \|", table)
    written = weights.stat().st_mtime_ns
    (out / "steps/songs-duration-continuations.json").write_text('{"ids": [[')
    (out / "steps/songs-measures.json").unlink()
    command = f"ritornello experiment notations {songs} -o {out} --steps 2 --pieces 2 --continuations 2"
    command += " --primer-tokens 20 --tokens 100 --train"
    monkeypatch.setattr(sys, "argv", [*command.split(), " ".join(flags)])
    monkeypatch.setenv("RITORNELLO_DEBUG", "1")
    capsys.readouterr()
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    assert capsys.readouterr().out == table
    assert weights.stat().st_mtime_ns == written

    with pytest.raises(ValueError, match="begun with steps 2, not 3"):
        compare_notations([str(songs)], out, 3, flags, protocol)
    with pytest.raises(FileExistsError, match="something other"):
        compare_notations([str(songs)], songs, 2, flags, protocol)
    with pytest.raises(ValueError, match="--notation=duration cannot"):
        compare_notations([str(songs)], out, 2, ["--notation=duration"])


def test_a_test_split_with_too_few_pieces_is_named():
    corpus = SimpleNamespace(music=lambda split: [random_performance(0)])
    with pytest.warns(UserWarning, match="10 pieces were asked for, but the test split has 1"):
        assert len(Protocol().primers(corpus)) == 1


def test_the_placement_experiment_writes_its_tables_and_plots(tmp_path, monkeypatch):
    monkeypatch.setattr(form_protocol, "_MOST_TOKENS", 30)
    (tmp_path / "book.abc").write_text("\n\n".join(map(random_abc, range(6))))
    results = compare_placements(str(tmp_path / "book.abc"), tmp_path / "out", 1, TINY, tunes=1)["placements"]
    assert list(results) == ["GP", "SP", "SCP", "BCP", "SBCP"]
    assert results["SBCP"]["training"]["tokens_seen"] > results["GP"]["training"]["tokens_seen"]
    assert results["GP"]["bar_number"]["right"] == [0] * 32
    assert {"form.png", "case-study.png", "results.md"} < {path.name for path in (tmp_path / "out").iterdir()}


def test_the_measures_of_a_writer_that_always_gives_one_tune():
    [tune] = parse_abc("L:1/4\nM:2/4\nK:C\nCD|EF|G|AB|]")

    def compose(prompts, num_return_sequences, **_):
        return [[{"music": tune, "finish_reason": reason} for reason in ("stop", "length")] for _ in prompts]

    assert form_protocol.bar_length(compose, 2, 0) == {"valid": 0.5, "values": [0.75]}
    assert form_protocol.bar_number(compose, 2, 0)["right"] == [0, 0, 0, 0.5] + [0] * 28
    assert form_protocol.section_number(compose, 2, 0)["right"] == [0.5] + [0] * 7
    assert form_protocol.prompts_of([tune]) == {0: "[SECS_1][BARS_4]L:1/8\nM:2/4\nK:C\n"}
    assert case_study.original().form.similarity[3][1] == 10


def test_a_cut_counts_from_the_first_note():
    piece = cut(Performance([(5, 60, 1, 64), (7, 62, 60, 64), (9, 64, 1, 64)]), 3)
    assert (span(piece), piece.seconds) == pytest.approx((2, 3.01))
