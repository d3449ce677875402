from pathlib import Path

import evaluate
import pytest
from huggingface_hub import RepoCard

from ritornello.evaluation import measure, metric_path
from ritornello.notation import Performance, parse_abc

NAMES = ["structureness", "pitch_class_entropy", "pitch_class_consistency", "form_accuracy", "novelty"]
TEXT = "M:4/4\nL:1/4\nK:C\nCDEF|GABc|cBAG|FEDC||CDEF|GABc|cBAG|FEDC||"
OTHER = "M:3/4\nL:1/4\nK:G\nGBd|g2d|cAF|G3||"
EXTRAS = {"form_accuracy": {"references": ["A4A4"] * 5}, "novelty": {"corpus": [OTHER]}}


@pytest.fixture
def load(tmp_path):
    return lambda name: evaluate.load(metric_path(name), cache_dir=str(tmp_path / "cache"))


@pytest.mark.parametrize("name", NAMES)
def test_a_module_gives_what_the_function_gives(name, load, tmp_path):
    (tmp_path / "a.abc").write_text(TEXT)
    overlapping = Performance([(0.12345, 60, 9, 80), (1.00001, 60, 1, 3), (7.7, 67, 4.4444, 99)])
    predictions = [tmp_path / "a.abc", parse_abc(OTHER)[0], TEXT.encode(), overlapping, b"broken"]
    extras = EXTRAS.get(name, {})
    assert load(name).compute(predictions=predictions, **extras) == measure(name, predictions, **extras)


def test_batches_add_up_and_outlive_their_files(load, tmp_path):
    metric, path = load("pitch_class_entropy"), tmp_path / "a.abc"
    path.write_text("K:C\nCD|")
    metric.add_batch(predictions=[path, "K:C\nC|"])
    path.unlink()
    metric.add(prediction="K:C\nCDEF|")
    assert metric.compute()["pitch_class_entropy_values"] == [1, 0, 2]
    assert metric.compute(predictions="K:C\nCD|")["pitch_class_entropy_values"] == [1]
    assert metric.compute(predictions=[])["pitch_class_entropy"] is None


def test_combine_shares_inputs_and_settings(load):
    combined = evaluate.combine([load(name) for name in NAMES])
    combined.add_batch(predictions=[TEXT, None], references=["A4A4", "AB"])
    combined.add(prediction=OTHER, reference="A4")
    result = combined.compute(corpus=[OTHER], pseudo_count=2)
    assert result["section_number_values"] == [1, 0, 1]
    assert result["novelty_values"][1:] == [None, 0]
    assert result["pitch_class_consistency_settings"]["pseudo_count"] == 2
    assert result["short_values"][0] > 0


def test_a_misspelt_setting_is_refused(load):
    with pytest.raises(ValueError, match="pseudocount"):
        load("pitch_class_consistency").compute(predictions=[TEXT], pseudocount=1)


@pytest.mark.parametrize("name", NAMES)
def test_a_card_describes_its_module(name, load):
    assert RepoCard.load(Path(metric_path(name), "README.md")).data["description"] == load(name).description


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="form_accuracy, novelty"):
        metric_path("../modules")
