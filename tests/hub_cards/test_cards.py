import html
import json
import re
from pathlib import Path

import pytest
from huggingface_hub import DatasetCard, ModelCard
from hypothesis import given
from hypothesis import strategies as st

import ritornello
from ritornello.checkpoints import NAMES
from ritornello.hub_cards import write_dataset_card
from ritornello.hub_cards.markdown import plain
from ritornello.hub_cards.model_card import model_card
from ritornello.notation import Performance, read_midi
from ritornello.training.bundle import bundle
from tests.hub_cards.examples import RECORD, code, contents, rendered, trained

MARKUP = "<img src=x> [a](b) | *c*\n---\n# d\n```python\nraise\n```"


def test_a_card_has_all_that_the_record_has_and_its_usage_runs(monkeypatch):
    monkeypatch.chdir(trained())
    card = ModelCard.load("README.md")
    found = {(r.dataset_split, r.metric_type): r.metric_value for r in card.data.eval_results}
    assert len(found) == 7
    assert (found["validation", "loss"], found["test", "loss"]) == (1.235, 1.5)
    assert found["samples", "bar_number"] == 0.988
    assert {(r.dataset_type, r.dataset_name) for r in card.data.eval_results} == {
        ("Ann-s-tunes", "Ann's tunes")
    }
    page = re.sub(r"\s*<[^>]+>\s*", " ", rendered(card.text))
    for fact in ("Ann; CC0", "splits.csv", "step 1,500", "1.5 minutes", "2 CPU cores", "torch 2.11", "Wu"):
        assert fact in page
    for row in ("learning_rate 0.002", "Bars as asked samples 0.988", "unknown key 2", "--data 'my tunes'"):
        assert row in " ".join(page.split())
    assert "both sides" not in page
    exec(code(card.text))
    assert len(read_midi("music.mid"))


def test_a_card_gives_the_cpu_time_and_the_processes_where_they_are_recorded():
    plain_card, full = (model_card(".", RECORD | more) for more in ({}, {"cpu_seconds": 30, "processes": 4}))
    assert "CPU time" not in plain_card and "accelerate launch train.py --data" in plain_card
    assert "0.5 minutes of CPU time" in full and "--num_processes 4 train.py --data" in full


def test_a_score_that_is_no_number_is_not_claimed():
    card = ModelCard(model_card(trained(), RECORD | {"test": {"loss": float("nan")}, "measured": None}))
    assert {result.dataset_split for result in card.data.eval_results} == {"validation"}


def test_a_users_words_stay_text_wherever_they_stand():
    record = RECORD | {
        "data": RECORD["data"] | {"name": MARKUP, "credit": MARKUP, "split": MARKUP, "left_out": {MARKUP: 1}},
        "command": [MARKUP],
        "hardware": MARKUP,
        "recipe": {MARKUP: MARKUP},
        "measured": [{"name": MARKUP, "metric": MARKUP, "value": 1, "split": MARKUP}],
    }
    folder = trained()
    cards = [ModelCard(model_card(folder, one)) for one in (RECORD, record)]
    clean, marked = (re.findall(r"<\w+", rendered(card.text)) for card in cards)
    assert marked == clean
    assert cards[1].data.eval_results[0].dataset_name == " ".join(MARKUP.split())


@given(st.text("12.) -+=#>*_`~[]()!<&;a|\\\n", min_size=1).filter(str.strip))
def test_plain_text_renders_as_itself(text):
    assert rendered(plain(text)) == f"<p>{html.escape(' '.join(text.split()), quote=False)}</p>\n"


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_folder_is_what_its_record_gives(name):
    folder = Path(ritornello.checkpoint_path(name))
    bundle(folder, Path(name))
    for path, content in contents(name).items():
        assert (folder / path.name).read_bytes() == content, path.name
    assert "auto_map" in json.loads((folder / "config.json").read_text())


def test_a_record_of_the_first_format_still_gives_a_card():
    first = ("model", "size", "parameters", "context", "tokens", "command", "steps", "validation")
    data = {key: value for key, value in RECORD["data"].items() if key != "split"}
    card = ModelCard(model_card(".", {key: RECORD[key] for key in first} | {"data": data}))
    assert len(card.data.eval_results) == 3 and "both sides" in card.text


def test_a_dataset_card_is_measured_and_replaces_nothing_unasked(capsys):
    Path("a.abc").write_text("X:1\nM:2/4\nL:1/4\nK:D\n|:DE|FG:|\n\nX:2\nM:3/4\nL:1/4\nK:D\nABc||d3|]\n")
    Performance([(0, 30, 3600, 80)]).save("b.mid")
    Path("c.mid").write_text("no music")
    card = DatasetCard.load(write_dataset_card(".", MARKUP, "cc0-1.0"))
    assert card.data.license == "cc0-1.0" and "<img" not in rendered(card.text)
    assert "3 pieces in 2 files, with 13 notes that last 1.00 hours" in card.text
    for row in ("| Notes | 1 | 4 | 8 |", "| Lowest pitch | 30 | 62 | 69 |", "| D | 2 |", "| 3/4 | 1 |"):
        assert row in card.text
    assert re.search(r"Left out.*\n.*\n.* \| 1 \|", card.text)
    exec(code(card.text))
    assert "3 read, 1 left out" in capsys.readouterr().out
    with pytest.raises(FileExistsError, match="force"):
        write_dataset_card(".", "Ann")
    with pytest.raises(ValueError, match="credit"):
        write_dataset_card(".", " ", force=True)
    assert DatasetCard.load(write_dataset_card(".", "Ann", force=True)).data.license == "unknown"
