"""The experiment of Gomes (2023): does a Duration in place of a NoteOff give more structure?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ritornello.evaluation import mann_whitney
from ritornello.evaluation.markup import Table, interval_cell, number_cell
from ritornello.notation import Performance
from ritornello.tokenization import MidiTokenizer
from ritornello.training.arguments import portable_name
from ritornello.training.corpus import SPLITS, Corpus
from ritornello.training.experiments import plots
from ritornello.training.experiments.continuations import MEASURES, Protocol, cut, measure_all, span
from ritornello.training.experiments.folder import Folder, summary

NOTATIONS = ("note-off", "duration")
_THESIS = Protocol()
_CAPTIONS = {
    "equal_tokens": "At equal tokens, as in the thesis. Real pieces are cut to as many tokens of each notation.",
    "equal_seconds": "At equal seconds: each pair of continuations, and its real piece, is cut to the shorter one.",
}


def compare_notations(
    corpora: Sequence[str],
    output: str | Path,
    steps: int,
    flags: Sequence[str] = (),
    protocol: Protocol = _THESIS,
) -> dict[str, Any]:
    """Train a model in each notation on each corpus for the same steps, and measure its continuations.

    Args:
        corpora: Anything that `--data` takes. More may be added in a later call.
        flags: Further flags of `train.py`, for every model.
    """
    names = [portable_name(data).replace("/", "-") for data in corpora]
    if len(set(names)) < len(names):
        raise ValueError(f"each corpus needs a name of its own, and these are {', '.join(names)}")
    if not 0 < protocol.primer_tokens < protocol.tokens:
        raise ValueError(f"a primer of {protocol.primer_tokens} tokens does not fit in {protocol.tokens}")
    folder = Folder(output, flags, experiment="notations", steps=steps, **protocol._asdict())
    results = {
        name: _one_corpus(folder, name, data, steps, protocol)
        for name, data in zip(names, corpora, strict=True)
    }
    plots.structureness(results, folder.path / "structureness.png")
    return folder.finish({"corpora": results}, _tables(results))


def _one_corpus(folder: Folder, name: str, data: str, steps: int, protocol: Protocol) -> dict[str, Any]:
    result: dict[str, Any] = {"statistics": {}, "training": {}}
    pieces, cut_real = {}, {}
    for notation in NOTATIONS:
        model, tokenizer = f"{name}-{notation}", MidiTokenizer(notation)
        flags = ["--model", "music-transformer", "--notation", notation, "--data", data]
        flags += ["--max_steps", str(steps), "--test_share", "0.03"]
        corpus = folder.corpus(model, flags)
        real = protocol.primers(corpus)
        result["training"][notation] = summary(folder.train(model, flags))
        result["statistics"][notation] = folder.once(f"{model}-statistics", _statistics, corpus)
        played = folder.once(f"{model}-continuations", _continue, folder, model, protocol, real)
        pieces[notation] = list(map(tokenizer.decode_music, played["ids"]))
        cut_real[f"real, {notation}"] = protocol.real(real, tokenizer)

    seconds = [min(map(span, pair)) for pair in zip(*pieces.values(), strict=True)]
    middles = np.median(np.reshape(seconds, (len(real), -1)), axis=1)  # a real piece counts once
    shortened = {notation: list(map(cut, each, seconds)) for notation, each in pieces.items()}
    groups = {
        "equal_tokens": pieces | cut_real,
        "equal_seconds": shortened | {"real": list(map(cut, real, middles))},
    }
    return result | folder.once(f"{name}-measures", _measures, groups, protocol.seed)


def _continue(folder: Folder, model: str, protocol: Protocol, primers: list[Performance]) -> dict[str, Any]:
    return {"ids": protocol.continue_all(folder.pipeline(model), primers, recall=0)}


def _statistics(corpus: Corpus) -> dict[str, Any]:
    rows = (row["ids"] for split in SPLITS for row in corpus.splits[split].select_columns("ids"))
    tokens, distinct = np.mean([(len(ids), len(set(ids))) for ids in rows], axis=0) - 2  # less start and end
    return {"pieces": [len(corpus.splits[split]) for split in SPLITS], "tokens": tokens, "distinct": distinct}


def _measures(groups: dict[str, dict[str, list[Performance]]], seed: int) -> dict[str, Any]:
    result: dict[str, Any] = {"p": {}}
    for basis, systems in groups.items():
        found = result[basis] = {system: measure_all(pieces, seed) for system, pieces in systems.items()}
        result["p"][basis] = {
            key: mann_whitney(*(found[notation][key]["values"] for notation in NOTATIONS))[1]
            for key in MEASURES
        }
    return result


def _tables(results: dict[str, Any]) -> Iterator[Table]:
    corpora = [["Corpus", "Notation", "Train / validation / test", "Mean tokens", "Mean distinct tokens"]]
    losses = [["Corpus", "Notation", "Tokens seen", "Loss", "Accuracy", "Nats a note", "Nats a note, test"]]
    for name, result in results.items():
        for notation in NOTATIONS:
            counts, run = result["statistics"][notation], result["training"][notation]
            sizes = " / ".join(f"{count:,}" for count in counts["pieces"])
            corpora.append([name, notation, sizes, f"{counts['tokens']:,.0f}", f"{counts['distinct']:.0f}"])
            scores = (*run["validation"].values(), run["test"]["nats_per_note"])
            losses.append([name, notation, f"{run['tokens_seen']:,}", *map(number_cell, scores)])
    yield Table("Corpora.", corpora)
    yield Table(
        "Training, with scores on the validation split. Only nats a note compare across notations.", losses
    )
    for basis, caption in _CAPTIONS.items():
        rows = [["Corpus", "Music", "Pieces", "Seconds", *MEASURES.values()]]
        for name, result in results.items():
            for system, found in result[basis].items():
                cells = (interval_cell(found[key]["mean"], found[key]["interval"], ".2f") for key in MEASURES)
                seconds = found["seconds"]
                rows.append([name, system, str(len(seconds["values"])), f"{seconds['mean']:.0f}", *cells])
            rows.append(
                [name, "p, between notations", "", "", *map(number_cell, result["p"][basis].values())]
            )
        yield Table(f"{caption} Means with 95% BCa intervals, and two-sided Mann-Whitney tests.", rows)
