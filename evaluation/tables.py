"""A comparison as tables."""

from collections import Counter
from typing import Any

from ritornello.evaluation.comparison import Comparison
from ritornello.evaluation.markup import Table, format_csv, format_json, format_tables, mean_cell, number_cell


def format_comparison(comparison: Comparison, style: str = "text") -> str:
    """As `text`, `markdown`, `latex` (with booktabs), `html` (a fragment), `json`, or `csv` (each value)."""
    if style == "json":
        return format_json(comparison.to_dict())
    if style == "csv":
        return format_csv(_values(comparison))
    return format_tables((_means(comparison), _tests(comparison), _problems(comparison)), style)


def _values(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"folder": group.name, "piece": piece, "measure": key, "value": value}
        for group in comparison.groups
        for metric, key, _ in comparison.measures
        for piece, value in zip(
            group.results[metric]["pieces"], group.results[metric][f"{key}_values"], strict=True
        )
    ]


def _means(comparison: Comparison) -> Table:
    groups, caption = comparison.groups, "Means, with 95% BCa intervals and numbers of pieces."
    rows = [["Measure", *(group.name for group in groups)]]
    for metric, key, label in comparison.measures:
        rows.append([label, *(_mean(group.results[metric], key) for group in groups)])
    if any(group.results.get("structureness", {}).get("not_sampled") for group in groups):
        settings = groups[0].results["structureness"]["settings"]
        caption += (
            f" SI is of a random sample of at most {settings['sample']} a folder (seed {settings['seed']})."
        )
    return Table(caption, rows)


def _mean(result: dict[str, Any], key: str) -> str:
    return mean_cell(result[key], result[f"{key}_interval"], result[f"{key}_count"])


def _tests(comparison: Comparison) -> Table:
    labels = {key: label for _, key, label in comparison.measures}
    rows = [["Measure", "A", "B", "U", "p"]]
    for test in comparison.tests:
        numbers = number_cell(test["u"], ".10g"), number_cell(test["p"], ".3g")
        rows.append([labels[test["measure"]], test["a"], test["b"], *numbers])
    return Table("Mann-Whitney tests: two-sided, and not corrected for their number.", rows)


def _problems(comparison: Comparison) -> Table:
    rows = [["Folder", "Pieces", "Cause", "Outcome", "First"]]
    lists = [
        (group.name, outcome, [result.get(key, []) for result in group.results.values()])
        for group in comparison.groups
        for key, outcome in (("left_out", "left out"), ("failures", "scored 0 for form"))
    ]
    corpus = comparison.groups[0].results.get("novelty", {}).get("corpus_left_out", [])
    for name, outcome, by_metric in (*lists, ("the corpus", "left out", [corpus])):
        counts: Counter[str] = Counter()
        first: dict[str, str] = {}
        for problems in by_metric:
            # A piece counts once, not once a metric.
            counts |= Counter(problem["cause"] for problem in problems)
            first = {problem["cause"]: problem["piece"] for problem in reversed(problems)} | first
        rows += [[name, str(count), cause, outcome, first[cause]] for cause, count in counts.most_common()]
    return Table("Pieces that some metric could not measure.", rows)
