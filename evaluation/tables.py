"""A comparison as tables, in several markups. Names of files stay plain text in each."""

import html
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ritornello.evaluation.comparison import Comparison

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "*": "{*}",  # after \\, a star or a bracket would be read as its argument
    "[": "{[}",
    "]": "{]}",
}


class Table(NamedTuple):
    """The first row is the header."""

    caption: str
    rows: list[list[str]]


def format_comparison(comparison: Comparison, style: str = "text") -> str:
    """As `text`, `json`, `markdown`, `latex` (with booktabs) or `html` (a fragment)."""
    if style == "json":
        return json.dumps(comparison.to_dict(), indent=1, allow_nan=False) + "\n"
    if style not in _STYLES:
        raise ValueError(f"a style is one of json, {', '.join(_STYLES)}; not {style!r}")
    tables = (_means(comparison), _tests(comparison), _problems(comparison))
    return "\n\n".join(_STYLES[style](table) for table in tables if len(table.rows) > 1) + "\n"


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
    mean, interval = result[key], result[f"{key}_interval"]
    text = "none" if mean is None else f"{mean:.3f}"
    if interval:
        text += f" [{interval[0]:.3f}, {interval[1]:.3f}]"
    return f"{text} n={result[f'{key}_count']}"


def _tests(comparison: Comparison) -> Table:
    labels = {key: label for _, key, label in comparison.measures}
    rows = [["Measure", "A", "B", "U", "p"]]
    for test in comparison.tests:
        numbers = ["none"] * 2 if test["p"] is None else [f"{test['u']:.10g}", f"{test['p']:.3g}"]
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
            counts |= Counter(
                problem["cause"] for problem in problems
            )  # a piece counts once, not once a metric
            first = {problem["cause"]: problem["piece"] for problem in reversed(problems)} | first
        rows += [[name, str(count), cause, outcome, first[cause]] for cause, count in counts.most_common()]
    return Table("Pieces that some metric could not measure.", rows)


def _text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    rows = (table.rows[0], ["-" * width for width in widths], *table.rows[1:])
    return "\n".join((table.caption, "", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)))


def _markdown(table: Table) -> str:
    def line(row: list[str]) -> str:
        cells = (re.sub(r"[\\`*_|<>&~$@:]|(?<=\])[(\[]", r"\\\g<0>", cell) for cell in row)
        return f"| {' | '.join(cells)} |"

    header, *body = table.rows
    return "\n".join((table.caption, "", line(header), "|---" * len(header) + "|", *map(line, body)))


def _latex(table: Table) -> str:
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in table.rows)
    opening = (r"\begin{table}", rf"\caption{{{table.caption.translate(escapes)}}}")
    rules = (rf"\begin{{tabular}}{{{'l' * len(table.rows[0])}}}", r"\toprule", header, r"\midrule")
    return "\n".join((*opening, *rules, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"))


def _html(table: Table) -> str:
    def line(row: list[str], tag: str = "td") -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

    caption = f"<caption>{html.escape(table.caption)}</caption>"
    return "\n".join(("<table>", caption, line(table.rows[0], "th"), *map(line, table.rows[1:]), "</table>"))


_STYLES: dict[str, Callable[[Table], str]] = {
    "text": _text,
    "markdown": _markdown,
    "latex": _latex,
    "html": _html,
}
