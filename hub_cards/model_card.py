"""A model's card, written from its folder and the record of its training run."""

import json
import math
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import EvalResult, ModelCardData

from ritornello.hub_cards.markdown import left_out_table, one_line, page, plain, python, table
from ritornello.hub_cards.systems import PRIMED_USAGE, STOCK_USAGE, SYSTEMS, USAGE

Record = Mapping[str, Any]

_SCORES = {"loss": "Loss, nats a token", "accuracy": "Accuracy", "nats_per_note": "Nats a note"}
_HERE = "In this folder, with "
_UNRECORDED = "No training run is recorded for these weights, so no data, recipe or results are claimed."
_RECALL = (
    "The pipeline steers it with `recall`, to bring passages back once. Plain `generate` does not, "
    "and its long pieces may end in a loop."
)
_TRUST = "Without the import of `ritornello`, pass `trust_remote_code=True`. That runs only an import of it."


class _Result(NamedTuple):
    name: str
    metric: str
    value: float
    split: str


def write_model_card(folder: str | Path, record: Record | None = None, *, origin: str = "") -> None:
    """Write `README.md` in a model's folder. The arguments are those of `model_card`."""
    Path(folder, "README.md").write_text(model_card(folder, record, origin=origin), encoding="utf-8")


def model_card(folder: str | Path, record: Record | None = None, *, origin: str = "") -> str:
    """The text of the card of the model in a folder.

    Args:
        record: The content of a `run.json`; by default, the folder's. With none, the card claims no training.
        origin: A sentence on where the weights came from.
    """
    folder = Path(folder)
    config, tokenizer = read_json(folder / "config.json"), read_json(folder / "tokenizer_config.json")
    record = read_json(folder / "run.json") if record is None else record
    kind = record.get("model") or model_kind(config)
    system, name = SYSTEMS[kind], one_line(folder.resolve().name)
    context = record.get("context") or config.get("n_positions") or config["max_position_embeddings"]
    is_stock = config.get("model_type") == "gpt2" and (folder / "tokenizer.json").is_file()

    opening = [system.what]
    if record:
        opening.append(system.tokens.format(plain(record["tokens"])))
        opening.append(f"It has {record['parameters']:,} parameters (size {plain(record['size'])}).")
    if base := (record.get("recipe") or {}).get("base_model"):
        source = "an earlier " * (base == name) + plain(base)
        source += " (see Training)" * bool(record.get("earlier_runs"))
        opening.append(f"It was fine-tuned from {source}, whose data and terms also apply.")
    opening += [f"Its context is {context:,} tokens.", plain(origin), "" if record else _UNRECORDED]

    limits = [system.limits, "It may repeat passages of its training data."]
    if is_stock:
        use = [f"{_HERE}transformers alone:", python(STOCK_USAGE.format(tokens=min(512, context - 2)))]
        limits.append(
            "As a stock GPT-2 it is unaided: its text may miss the form, be cut short or be no valid ABC. "
            "Ritornello's `music-generation` pipeline loads it too, and guarantees the form."
        )
    else:
        code = USAGE.format(call=system.call) if tokenizer.get("start_token", True) else PRIMED_USAGE
        use = [f"{_HERE}Ritornello installed:", python(code), _TRUST if "auto_map" in config else ""]
        limits.append("" if tokenizer.get("start_token", True) else "It needs a primer.")
    if read_json(folder / "generation_config.json").get("recall"):
        limits.append(_RECALL)
    if record and not record["data"].get("split"):
        limits.append("Variants of a piece may stand on both sides of the split, which flatters the results.")

    results = _results(record)
    metadata = ModelCardData(
        model_name=name,
        base_model=base if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(base)) else None,
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["music", "music-generation", "ritornello", kind],
        eval_results=[_metadata(result, record["data"]["name"]) for result in results] or None,
    )
    rows = ((result.name, result.split, f"{result.value:.3f}") for result in results)
    sections = {
        "Use": use,
        "Data": _data(record["data"]) if record else [],
        "Training": _training(record) if record else [],
        "Results": [table(("Measure", "On", "Value"), rows)],
        "Limits": [" ".join(filter(None, limits))],
        "Citation": [system.citation],
    }
    return page(metadata, name, " ".join(filter(None, opening)), sections)


def tokenizer_card(repo_id: str) -> str:
    """The card of a repository that has no model yet."""
    code = f'import ritornello\nfrom transformers import AutoTokenizer\n\nAutoTokenizer.from_pretrained("{repo_id}")'
    metadata = ModelCardData(library_name="transformers", tags=["music", "ritornello"])
    opening = "A tokenizer for music, from Ritornello. No model came with it."
    return page(metadata, repo_id.rpartition("/")[2], opening, {"Use": [python(code)]})


def for_repository(card: str, name: str, repo_id: str) -> str:
    """The card of the model `name`, renamed, with usage that loads it from the Hub. A user's edits stay."""
    new = repo_id.rpartition("/")[2]
    card = card.replace(f"\n# {plain(name)}\n", f"\n# {plain(new)}\n", 1).replace(_HERE, "With ", 1)
    card = re.sub(rf"(?<=\nmodel-index:\n- name: )['\"]?{re.escape(name)}['\"]?\n", f'"{new}"\n', card)
    return re.sub(r'(?<=-generation", model=")[^"]*', repo_id, card, count=1)


def read_json(path: Path) -> dict[str, Any]:
    """The settings in a file; none if there is no file."""
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object")
    return content


def model_kind(config: Mapping[str, Any]) -> str:
    """Which of the two systems a `config.json` describes. A GPT-2 of our 179 ids is a TunesFormer."""
    kind = config.get("model_type")
    if kind == "gpt2" and config.get("vocab_size") == 179:
        return "tunesformer"
    if kind not in SYSTEMS:
        raise ValueError(f"expected a TunesFormer or a Music Transformer, not a model of type {kind!r}")
    return str(kind)


def _results(record: Record) -> list[_Result]:
    results = [
        _Result(name, metric, record[split].get(metric), split)
        for split in ("validation", "test")
        if record.get(split)
        for metric, name in _SCORES.items()
    ]
    results += [_Result(*(row[key] for key in _Result._fields)) for row in record.get("measured") or ()]
    return [result for result in results if result.value is not None and math.isfinite(result.value)]


def _metadata(result: _Result, data: str) -> EvalResult:
    return EvalResult(
        task_type="text-generation",
        dataset_type=re.sub(r"[^\w.-]+", "-", data, flags=re.ASCII) or "unnamed",  # it must look like an id
        dataset_name=one_line(data),
        dataset_split=one_line(result.split),
        metric_type=one_line(result.metric),
        metric_name=one_line(result.name),
        metric_value=round(float(result.value), 3),
    )


def _data(data: Record) -> list[str]:
    left_out = sum(data["left_out"].values())
    return [
        f"{plain(data['name'])}: {data['read']:,} pieces were read and {left_out:,} left out.",
        plain(data["credit"] or "") or "The data's makers and terms were not stated.",
        plain(data.get("split") or ""),
        table(("Split", "Sequences"), ((split, f"{n:,}") for split, n in data["sequences"].items() if n)),
        left_out_table(data["left_out"]),
    ]


def _training(record: Record) -> list[str]:
    runs = [*(record.get("earlier_runs") or ()), record]
    parts = [part for index, run in enumerate(runs) for part in _run(run, "Then it" if index else "It")]
    heading = "Setting of the last run" if len(runs) > 1 else "Setting"
    return [*parts, table((heading, "Value"), (record.get("recipe") or {}).items())]


def _run(record: Record, subject: str) -> list[str]:
    facts = [f"{subject} trained for {record['steps']:,} steps."]
    if record.get("best_step") is not None:
        facts.append(f"The weights are those of step {record['best_step']:,}.")
    if record.get("seconds") is not None:
        cpu = record.get("cpu_seconds")
        spent = "" if cpu is None else f", and {cpu / 60:,.1f} minutes of CPU time"
        facts.append(f"That took {record['seconds'] / 60:,.1f} minutes{spent}.")
    if record.get("hardware"):
        facts.append(f"Hardware: {_listed(record['hardware'])}.")
    if record.get("versions"):
        facts.append(f"Versions: {_listed(record['versions'])}.")
    processes = record.get("processes", 1)  # a batch is for each of them, so they are part of the command
    launch = ["accelerate", "launch", *["--multi_gpu", "--num_processes", str(processes)] * (processes > 1)]
    command = " ".join(shlex.join([*launch, "train.py", *record["command"]]).splitlines())
    return [
        " ".join(facts),
        "    " + command.encode("utf-8", "replace").decode() if record["command"] else "",
    ]


def _listed(facts: object) -> str:
    if isinstance(facts, Mapping):
        facts = ", ".join(f"{name} {value}" for name, value in facts.items())
    return plain(facts)
