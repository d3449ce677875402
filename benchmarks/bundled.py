"""The quality of a bundled model: `python -m benchmarks.bundled PART MODEL DATA`.

MODEL is a folder, and DATA the corpus that it was trained on. The parts `tunes` and `pieces` put their figures in
the folder's record and card. `sampling` only prints: it compares settings on the validation pieces.
"""

import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from transformers import pipeline

from ritornello.generation.fast.export import export
from ritornello.generation.fast.runner import Runner
from ritornello.hub_cards.model_card import read_json, write_model_card
from ritornello.training.batches import ConsecutiveWindows
from ritornello.training.corpus import load_corpus
from ritornello.training.experiments import form_protocol
from ritornello.training.experiments.continuations import MEASURES, Protocol, cut, measure_all
from ritornello.training.run_folder import write_json

_SETTINGS = ((1, 0.98, 0), (1, 0.98, 3), (1, 0.98, 4), (1, 0.98, 5), (1, 1, 4), (1, 0.95, 4), (0.9, 0.98, 4))
"""Temperature, top-p and recall."""
_LONG = 200
"""Seconds: loops show in pieces that are longer than the protocol's."""


def rounding(write, corpus):
    """The validation loss of the fast path in both precisions."""
    context = write.model.config.max_position_embeddings
    windows, losses = ConsecutiveWindows(corpus.splits["validation"], context), {}
    for precision in ("float32", "int8"):
        run, nats = Runner(export(write.model, precision), context, 1), []
        assert run.program.matrices.dtype == precision
        for [ids] in map(windows.__getitem__, range(len(windows))):
            logits = torch.tensor(run([(token, at, 0) for at, token in enumerate(ids[:-1].tolist())]))
            nats.append(
                torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]).long(), reduction="none")
            )
        losses[precision] = torch.cat(nats).double().mean().item()
    print(f"Validation loss {losses}: {losses['int8'] / losses['float32'] - 1:+.3%}")


def runs_of_five_bars(tune):
    """The notes and rests of each five bars in a row, as played, with pitches counted from the first."""
    bars = tune.played_bars()
    for start in range(len(bars) - 4):
        events = [event for bar in bars[start : start + 5] for event in bar.events]
        first = next((event.pitches[0].midi for event in events if event.pitches), 0)
        yield hash(
            tuple((event.length, *(pitch.midi - first for pitch in event.pitches)) for event in events)
        )


def tunes(compose, corpus):
    rounding(compose, corpus)
    real = list(corpus.music("validation"))
    prompts, known = form_protocol.prompts_of(real), set()
    for tune in corpus.music("train"):
        known.update(runs_of_five_bars(tune))

    def copying(group):
        return fmean(not known.isdisjoint(runs_of_five_bars(tune)) for tune in group if tune)

    assert copying(tune.transposed(2) for tune in islice(corpus.music("train"), 100)) > 0.9  # it finds copies
    written = form_protocol.write(compose, list(prompts.values()), 4, seed=0)
    pairs = [(real[at], tune) for at, each in zip(prompts, written, strict=True) for tune in each]
    formed = [one["music"] for one in compose(form="AABA", num_return_sequences=500, seed=0)]
    print(
        f"{len(pairs)} tunes. Of real validation tunes {copying(real):.1%} copy, and of AABA {copying(formed):.1%}."
    )
    yield "valid_abc", "Unaided tunes that are valid ABC", fmean(bool(tune) for _, tune in pairs)
    right = fmean(bool(tune and tune.form.bars == asked.form.bars) for asked, tune in pairs)
    yield "form_accuracy", "Unaided tunes with the right sections and bars", right
    copies = copying(tune for _, tune in pairs)
    yield "copying", "Unaided tunes that share over four bars in a row with a training tune", copies


def times_heard(items, length, memory):
    """For each run of `length` items, how often it is among the `memory` runs before it."""
    runs, seen = list(zip(*(items[start:] for start in range(length)), strict=False)), Counter()
    for index, run in enumerate(runs):
        yield seen[run]
        seen[run] += 1
        if index >= memory:
            seen[runs[index - memory]] -= 1


def _show(name, pieces, tokenizer):
    """Exact: runs of 24 tokens that came before. Stale: runs of 4 pitches that came 4 times in 500 notes."""
    found = measure_all(pieces)
    encoded = (tokenizer.encode(piece, verbose=False) for piece in pieces)
    exact = fmean(times > 0 for ids in encoded for times in times_heard(ids, 24, len(ids)))
    pitches = (piece.notes["pitch"].tolist() for piece in pieces)
    stale = [fmean(times >= 4 for times in times_heard(each, 4, 500)) for each in pitches]
    cells = (
        "{:.3f} ({:.3f} to {:.3f})".format(found[key]["mean"], *found[key]["interval"]) for key in MEASURES
    )
    entropies = found["pitch_class_entropy"]["values"]
    print(
        name,
        f"{found['seconds']['mean']:.0f} s",
        *cells,
        f"PCE {min(entropies):.2f} to {max(entropies):.2f}",
        f"exact {exact:.0%}, stale {fmean(stale):.0%}, at worst {max(stale):.0%}",
        sep=" | ",
        flush=True,
    )
    return found


def _continued(play, protocol, real, **sampling):
    pieces = list(map(play.tokenizer.decode_music, protocol.continue_all(play, real, **sampling)))
    return _show(sampling or "default", pieces, play.tokenizer)


def _real(play, protocol, real):
    print("Music", "Length", *MEASURES.values(), sep=" | ")
    _show("real", protocol.real(real, play.tokenizer), play.tokenizer)


def sampling(play, corpus):
    protocol = Protocol(pieces=len(corpus.splits["validation"]), continuations=2)
    real = protocol.primers(corpus, "validation")
    _real(play, protocol, real)
    for temperature, top_p, recall in _SETTINGS:
        _continued(play, protocol, real, temperature=temperature, top_p=top_p, recall=recall)
    _show("real", [cut(piece, _LONG) for piece in real], play.tokenizer)
    for recall in (0, None):
        results = play(real, primer_tokens=protocol.primer_tokens, seconds=_LONG, seed=0, recall=recall)
        _show(f"recall {recall}", [result["music"] for [result] in results], play.tokenizer)
    return ()


def pieces(play, corpus):
    rounding(play, corpus)
    protocol = Protocol(continuations=15)  # the thesis's 3 leave the long SI uncertain by 0.04
    count = protocol.pieces * protocol.continuations
    real = protocol.primers(corpus)
    _real(play, protocol, real)
    for how, sampling in (("", {}), (" without recall", {"recall": 0})):
        found = _continued(play, protocol, real, **sampling)
        for key, label in MEASURES.items():
            yield key + how.replace(" ", "_"), f"{label}, of {count} continuations{how}", found[key]["mean"]


if __name__ == "__main__":
    part = {part.__name__: part for part in (tunes, pieces, sampling)}[sys.argv[1]]
    folder, split = Path(sys.argv[2]), "test" if part is pieces else "validation"
    write = pipeline("music-generation", model=str(folder))
    measured = [
        {"name": name, "metric": metric, "value": round(value, 4), "split": split}
        for metric, name, value in part(write, load_corpus(sys.argv[3], write.tokenizer))
    ]
    if measured:
        print(*measured, sep="\n")
        write_json(folder / "run.json", read_json(folder / "run.json") | {"measured": measured})
        write_model_card(folder)
