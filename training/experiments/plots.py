"""The experiments' figures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ritornello.notation import parse_abc
from ritornello.training.experiments import form_protocol
from ritornello.training.experiments.case_study import bar_similarity, original
from ritornello.training.experiments.continuations import MEASURES

_DPI = 90


def structureness(results: dict[str, Any], path: Path) -> None:
    """Each indicator of each corpus, at equal tokens and at equal seconds."""
    figure = Figure((11, 6), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True, sharey=True)
    for row, basis in zip(grid, ("equal_tokens", "equal_seconds"), strict=True):
        for axes, key in zip(row, [key for key in MEASURES if not key.startswith("pitch")], strict=True):
            for place, system in enumerate(("note-off", "duration", "real")):
                found = [
                    (one[basis].get(system) or one[basis]["real, duration"])[key] for one in results.values()
                ]
                places = np.arange(len(found)) + (place - 1) / 5
                means = np.array([one["mean"] for one in found], float)
                ends = np.array([one["interval"] or (None, None) for one in found], float)
                axes.errorbar(places, means, abs(ends.T - means), fmt="o", capsize=3, label=system)
            axes.set_xticks(range(len(results)), list(results), parse_math=False)
            axes.set_title(f"{MEASURES[key]}, {basis.replace('_', ' ')}")
            axes.grid(axis="y", alpha=0.3)
    grid[0, 0].legend()
    figure.savefig(path, dpi=_DPI)


def form_accuracy(results: dict[str, Any], real: list[float], path: Path) -> None:
    """The four measures of each placement."""
    figure = Figure((11, 7), layout="constrained")
    (lengths, bars), (sections, levels) = figure.subplots(2, 2)
    filled = {name: result["bar_length"]["values"] for name, result in results.items()} | {"real": real}
    lengths.boxplot(list(filled.values()), tick_labels=list(filled), showmeans=True)
    lengths.set(ylabel="Share of a tune's bars that fill the meter")
    for name, result in results.items():
        bars.plot(form_protocol.BARS, result["bar_number"]["right"], ".-", label=name)
        sections.plot(form_protocol.SECTIONS, result["section_number"]["right"], ".-")
        means = [np.mean(found or np.nan) for found in result["similarity"]["levels"]]
        levels.plot(form_protocol.LEVELS, means, ".-")
    levels.plot(form_protocol.LEVELS, form_protocol.LEVELS, ":", color="gray")
    bars.set(xlabel="Bars asked for", ylabel="Share of tunes that are right", ylim=(-0.03, 1.03))
    sections.set(xlabel="Sections asked for", ylabel="Share of tunes that are right", ylim=(-0.03, 1.03))
    levels.set(xlabel="Similarity asked for", ylabel="Mean similarity")
    figure.legend(loc="outside upper center", ncols=len(results))
    figure.savefig(path, dpi=_DPI)


def case_study(results: dict[str, Any], path: Path) -> None:
    """Bar against bar, darker where alike, for each placement's first valid continuation."""
    figure = Figure((2.2 * (len(results) + 1), 7), layout="constrained")
    grid = figure.subplots(3, len(results) + 1)
    columns = {name: result["continue_theme"] for name, result in results.items()}
    columns = {"Original": dict.fromkeys(next(iter(columns.values())), {"abc": original().abc})} | columns  # noqa: RUF024
    for column, (name, cases) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(name)
        for axes, (codes, case) in zip(column, cases.items(), strict=True):
            axes.set(xticks=[], yticks=[], ylabel=codes if name == "Original" else "")
            if case["abc"]:
                [tune] = parse_abc(case["abc"])
                axes.imshow(bar_similarity(tune), cmap="Greys", vmin=0, vmax=1)
                edges = np.cumsum(tune.form.bars)
                axes.set_xticks(edges - 0.5, edges, fontsize=7)
    figure.savefig(path, dpi=_DPI)
