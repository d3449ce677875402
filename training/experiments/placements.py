"""The experiment of Wu and Sun (2023): where should the control codes stand?"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from ritornello.evaluation import mean_interval
from ritornello.evaluation.markup import Table, interval_cell, number_cell
from ritornello.notation import Tune
from ritornello.tokenization.control_codes import PLACEMENTS
from ritornello.training.experiments import form_protocol, plots
from ritornello.training.experiments.case_study import continue_theme
from ritornello.training.experiments.folder import Folder, summary

_PARTS = (
    form_protocol.bar_length,
    form_protocol.bar_number,
    form_protocol.section_number,
    form_protocol.similarity,
    continue_theme,
)


def compare_placements(
    data: str | None,
    output: str | Path,
    steps: int,
    flags: Sequence[str] = (),
    tunes: int = 100,
    seed: int = 0,
) -> dict[str, Any]:
    """Train a model with each placement for the same steps, and measure it unaided.

    Args:
        data: Anything that `--data` takes.
        flags: Further flags of `train.py`, for every model.
        tunes: For each setting of each measure.
    """
    folder = Folder(output, flags, experiment="placements", steps=steps, tunes=tunes, seed=seed)
    results = {}
    for placement in PLACEMENTS:
        own = ["--model", "tunesformer", "--placement", placement, "--max_steps", str(steps)]
        own += ["--data", data] if data else []
        result = results[placement] = {"training": summary(folder.train(placement, own))}
        real = cast(list[Tune], list(folder.corpus(placement, own).music("validation")))
        compose = partial(folder.pipeline(placement), top_p=0.9)  # as in the paper
        for part in _PARTS:
            result[part.__name__] = folder.once(f"{placement}-{part.__name__}", part, compose, tunes, seed)
        result["real_forms"] = folder.once(
            f"{placement}-real_forms", form_protocol.real_forms, compose, real, seed
        )
    filled = form_protocol.bars_filled(real)
    plots.form_accuracy(results, filled, folder.path / "form.png")
    plots.case_study(results, folder.path / "case-study.png")
    return folder.finish({"placements": results, "real_bar_length": filled}, _tables(results, filled))


def _filled(values: list[float], real: list[float]) -> list[str]:
    from scipy.stats import ttest_ind

    can_test = values is not real and min(len(values), len(real)) > 1 and len({*values}) + len({*real}) > 2
    p = number_cell(ttest_ind(values, real, equal_var=False).pvalue) if can_test else ""
    return [interval_cell(*mean_interval(values)), p]


def _shares(*groups: Sequence[float]) -> list[str]:
    return [f"{fmean(group):.0%}" for group in groups]


def _tables(results: dict[str, Any], real: list[float]) -> Iterator[Table]:
    training = [["Placement", "Tokens seen", "Loss", "Nats a note", "Valid", "Right sections and bars"]]
    lengths = [["Placement", "Valid", "Bars that fill the meter", "p"]]
    counts = [["Placement", "1-8 bars", "9-17 bars", "18-32 bars", "1-6 sections", "7-8 sections"]]
    levels = [["Placement", *map(str, form_protocol.LEVELS)]]
    theme = [["Placement", *next(iter(results.values()))["continue_theme"]]]
    for name, result in results.items():
        run, forms, free = result["training"], result["real_forms"], result["bar_length"]
        scores = (number_cell(run["validation"][key]) for key in ("loss", "nats_per_note"))
        training.append(
            [name, f"{run['tokens_seen']:,}", *scores, *_shares([forms["valid"]], [forms["right"]])]
        )
        lengths.append([name, *_shares([free["valid"]]), *_filled(free["values"], real)])
        bars, sections = result["bar_number"]["right"], result["section_number"]["right"]
        counts.append([name, *_shares(bars[:8], bars[8:17], bars[17:], sections[:6], sections[6:])])
        means = (fmean(found) if found else None for found in result["similarity"]["levels"])
        levels.append([name, *(number_cell(mean, ".1f") for mean in means)])
        theme.append([name, *_shares(*([one["right"]] for one in result["continue_theme"].values()))])
    lengths.append(["Validation tunes", "", *_filled(real, real)])
    yield Table("Scores on the validation tunes, and tunes written to their codes and headers.", training)
    yield Table(
        "Tunes from no prompt: means with 95% BCa intervals, and Welch's t-test against real ones.", lengths
    )
    yield Table("Tunes with the number of bars, or of sections, that was asked for.", counts)
    yield Table("The mean similarity of two 8-bar sections, by the level that was asked for.", levels)
    yield Table("Continuations of the Ode to Joy's first section that have its sections and bars.", theme)
