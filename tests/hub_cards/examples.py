import json
import re
from pathlib import Path

from markdown_it import MarkdownIt

from ritornello.hub_cards import write_model_card
from ritornello.tokenization import AbcTokenizer
from tests import tiny

BARE = {
    "README.md",
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "modeling_ritornello.py",
    "tokenizer_config.json",
}
SCORES = {"loss": 1.23456, "accuracy": 0.5, "nats_per_note": 3.0}
RECORD = {
    "format": 2,
    "model": "tunesformer",
    "size": "tiny",
    "parameters": 1234,
    "context": 1024,
    "tokens": "SP",
    "command": ["--data", "my tunes"],
    "steps": 2000,
    "best_step": 1500,
    "seconds": 90,
    "hardware": "2 CPU cores",
    "versions": {"torch": "2.11"},
    "recipe": {"learning_rate": 0.002},
    "data": {
        "name": "Ann's tunes",
        "credit": "Collected by Ann; CC0.",
        "split": "The split is that of splits.csv.",
        "read": 10,
        "left_out": {"unknown key": 2},
        "sequences": {"train": 8, "validation": 1, "test": 1},
    },
    "validation": SCORES,
    "test": SCORES | {"loss": 1.5},
    "measured": [{"name": "Bars as asked", "metric": "bar_number", "value": 0.9876, "split": "samples"}],
}


def trained(folder="run", record=RECORD):
    """A folder as a run leaves it."""
    folder = Path(folder)
    tiny.tunesformer(n_layer=1).save_pretrained(folder)
    AbcTokenizer("SP").save_pretrained(folder)
    (folder / "run.json").write_text(json.dumps(record))
    write_model_card(folder)
    return folder


def code(card):
    card = card.decode() if isinstance(card, bytes) else card
    return "\n".join(re.findall(r"```python\n(.*?)```", card, re.DOTALL))


def rendered(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
