import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from ritornello.evaluation import mann_whitney, mean_interval, measure, pitch_class_entropy
from ritornello.notation import NotationError, Performance
from tests.evaluation.examples import melody, wandering

BOOK = "X:1\nT:One\nK:C\nCD|\n\nX:2\nT:Broken\nK:C\n>C|\n\nX:3\nT:Three\nK:C\nCDEF|\n"


def test_interval_is_bca_by_its_definition():
    sample = np.random.default_rng(0).exponential(size=25) ** 2
    means = np.random.default_rng(1).choice(sample, (200_000, 25)).mean(axis=1)
    bias = stats.norm.ppf(np.mean(means < sample.mean()))
    deviations = sample - sample.mean()
    acceleration = np.sum(deviations**3) / (6 * np.sum(deviations**2) ** 1.5)
    z = bias + stats.norm.ppf([0.025, 0.975])
    expected = np.quantile(means, stats.norm.cdf(bias + z / (1 - acceleration * z)))
    mean, interval = mean_interval(sample)
    assert mean == pytest.approx(sample.mean())
    assert interval == pytest.approx(expected, rel=0.06)
    assert interval != pytest.approx(np.quantile(means, [0.025, 0.975]), rel=0.06)
    assert mean_interval(sample)[1] == interval != mean_interval(sample, seed=1)[1]


def test_degenerate_samples():
    assert mean_interval([]) == mean_interval([None]) == (None, None)
    assert mean_interval([2, None]) == (2, None)
    assert mean_interval([0, 0, 0]) == (0, [0, 0])
    assert mean_interval([0.3, 0.1 + 0.2])[1] == pytest.approx([0.3, 0.3])
    assert mean_interval([0, 1]) == (0.5, [0, 1])
    assert mann_whitney([1, 1], [1]) == (1, 1)
    assert mann_whitney([None], [1]) == (None, None)
    with pytest.raises(ValueError, match="finite"):
        mean_interval([1, np.nan])


def test_mann_whitney_by_hand():
    # Of the 20 ways to split six values in two, 2 are as extreme.
    assert mann_whitney([4, 5, 6, None], [1, 2, 3]) == (9, pytest.approx(0.1))


def test_every_piece_is_accounted_for(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "book.abc").write_text(BOOK)
    (tmp_path / "broken.mid").write_text("<html>")
    (tmp_path / "notes.txt").write_text("not music")
    Performance().save(tmp_path / "empty.mid")
    melody([60]).save(tmp_path / "one_note.mid")
    result = measure("pitch_class_entropy", [tmp_path, None])
    assert result["pitch_class_entropy_values"] == [None, None, 0, 1, 2, None, None]
    assert (result["pitch_class_entropy"], result["pitch_class_entropy_count"]) == (1, 3)
    assert result["pieces"][4].endswith("book.abc[1] Three")
    assert [one["piece"] for one in result["left_out"]] == [result["pieces"][at] for at in (0, 1, 5, 6)]
    assert result["left_out"][1]["cause"] == "silent"


@pytest.mark.parametrize(
    "metric", ["structureness", "pitch_class_entropy", "pitch_class_consistency", "form_accuracy", "novelty"]
)
@pytest.mark.parametrize(
    "pieces", [[], [Performance()], [Performance(), melody([60]), melody([60, 62]), "K:C\nz|", b""]]
)
def test_awkward_music_gives_strict_json(metric, pieces):
    result = measure(metric, pieces, **({"corpus": [melody([1, 3])]} if metric == "novelty" else {}))
    assert len(json.loads(json.dumps(result, allow_nan=False))["pieces"]) == len(pieces)


def test_a_piece_over_the_limit_is_left_out_not_fatal():
    result = measure("structureness", [melody([60, 62], 3000), wandering(0)])
    assert result["short_count"] == 1
    assert "over the limit" in result["left_out"][0]["cause"]


def test_samples_are_seeded_and_threads_change_nothing():
    pieces = [wandering(seed, 60) for seed in range(12)]
    whole, some = (
        measure("structureness", pieces, workers=1),
        measure("structureness", pieces, sample=5, workers=3),
    )
    assert (some["not_sampled"], some["short_count"]) == (7, 5)
    assert some["short_values"] == [whole["short_values"][int(name[1:]) - 1] for name in some["pieces"]]
    assert some == measure("structureness", pieces, sample=5)
    assert some["pieces"] != measure("structureness", pieces, sample=5, seed=1)["pieces"]


def test_scores_read_by_other_processes_give_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("ritornello.evaluation.pieces._MANY_SCORES", 2)
    for seed in range(2):  # the processes are kept, while the working folder changes
        (tmp_path / f"{seed}/scores").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / str(seed))
        wandering(seed, 8).save("scores/good.musicxml")
        (tmp_path / f"{seed}/scores/broken.musicxml").write_text("?")
        alone, together = (measure("pitch_class_entropy", "scores", workers=workers) for workers in (1, 2))
        assert alone == together
        assert (alone["pitch_class_entropy_count"], len(alone["left_out"])) == (1, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_the_bytes_of_an_abc_file_read_as_the_file_does(encoding):
    assert pitch_class_entropy("X:1\r\nT:Été\r\nK:C\r\nCDEF|\r\n".encode(encoding)) == 2


def test_mistakes_are_named(tmp_path):
    for call, error, message in [
        (lambda: measure("beauty", []), ValueError, "no metric is named 'beauty'"),
        (lambda: measure("pitch_class_consistency", [], span=3), ValueError, "no setting 'span'"),
        (lambda: measure("pitch_class_consistency", [melody([60])], spans=0), ValueError, "spans"),
        (lambda: measure("structureness", [], sample=0), ValueError, "sample"),
        (lambda: measure("structureness", [], workers=0), ValueError, "workers"),
        (lambda: measure("structureness", "missing_folder"), FileNotFoundError, "missing_folder"),
        (lambda: measure("structureness", tmp_path), ValueError, "no music files"),
        (lambda: measure("structureness", [3]), TypeError, "not int"),
        (lambda: pitch_class_entropy(BOOK), NotationError, "one piece was expected"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_measuring_imports_nothing_heavy():
    code = (
        "import sys; from ritornello.evaluation import measure; measure('structureness', 'K:C\\nCDE|');"
        "print({'torch', 'transformers', 'evaluate', 'matplotlib', 'librosa'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
