"""A model's card, written from the record of its training run."""

import re
import shlex
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

_SYSTEMS = {
    "tunesformer": {
        "what": "A TunesFormer: it writes tunes in ABC to a requested form. Its control codes are placed as {tokens}.",
        "call": 'form="AABA", key="D", meter="6/8", seed=1',
        "limits": (
            "It writes one voice, with at most 8 sections of at most 32 bars, and no ornaments or slurs. "
            "Tunes that open with the same twelve intervals stay on one side of an automatic split. Looser "
            "variants of a tune may stand on both, which flatters the validation loss. So do the copies of "
            "the validation tunes with their repeats written out."
        ),
        "paper": "S. Wu and M. Sun, *TunesFormer: Forming Tunes with Control Codes*, arXiv 2301.02884, 2023.",
    },
    "music-transformer": {
        "what": "A Music Transformer: it starts or continues MIDI pieces, in the `{tokens}` notation.",
        "call": "seconds=20, seed=1",
        "limits": "It plays one piano track, with no percussion, and knows no bars or beats.",
        "paper": (
            "G. S. Gomes, *Explicit Representation of Note Duration Improves Structural Similarity in "
            "Transformer Models*, UFMG, 2023."
        ),
    },
}
_METRICS = {"loss": "Loss, nats a token", "accuracy": "Accuracy", "nats_per_note": "Nats a note"}
_TEXT = """\
# {name}

{what} It has {parameters:,} parameters (size `{size}`) and a context of {context:,} tokens.

## Use

In this folder, with Ritornello installed:

```python
import ritornello
from transformers import pipeline

[result] = pipeline("music-generation", model=".")({call})
result["music"].save("music.mid")
```

## Data

{data_name}: {read:,} pieces were read and {left_out:,} left out. That made {train:,} sequences for training and
{validation:,} for validation.

{credit}

## Training

{steps:,} steps, by:

    {command}

| Validation | |
|---|---|
{results}

## Limits

{limits} It may repeat passages of its training data.

## Citation

{paper}
"""


def write_model_card(folder: Path, record: dict[str, Any]) -> None:
    """Write `README.md` in a model's folder. `record` is the content of its `run.json`."""
    name, data, system = folder.resolve().name, record["data"], _SYSTEMS[record["model"]]
    scores = {metric: round(record["validation"][metric], 3) for metric in _METRICS}
    results = [
        EvalResult("text-generation", data["name"], data["name"], metric, value, dataset_split="validation")
        for metric, value in scores.items()
    ]
    metadata = ModelCardData(
        model_name=name,
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["music", "music-generation", "ritornello", record["model"]],
        eval_results=results,
    )
    fields = record | system | data["sequences"]
    text = _TEXT.format_map(
        fields
        | {
            "name": _plain(name),
            "what": system["what"].format(tokens=record["tokens"]),
            "data_name": _plain(data["name"]),
            "read": data["read"],
            "left_out": sum(data["left_out"].values()),
            "credit": _plain(data["credit"]) or "The data's makers and terms were not stated.",
            "command": " ".join(
                shlex.join(["accelerate", "launch", "train.py", *record["command"]]).splitlines()
            ),
            "results": "\n".join(f"| {label} | {scores[metric]:.3f} |" for metric, label in _METRICS.items()),
        }
    )
    ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{text}").save(folder / "README.md")


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|#&~$]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", " ".join(text.split()))
