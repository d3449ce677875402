"""Tables in several markups. Names of files stay plain text in each."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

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
    """The first row is the header. Users' text goes in the cells, as a caption is not escaped in Markdown."""

    caption: str
    rows: list[list[str]]


def format_tables(tables: Iterable[Table], style: str = "text") -> str:
    """The tables that have rows, as `text`, `markdown`, `latex` (with booktabs) or `html` (a fragment)."""
    if style not in _STYLES:
        raise ValueError(f"a style is one of json, csv, {', '.join(_STYLES)}; not {style!r}")
    return "\n\n".join(_STYLES[style](table) for table in tables if len(table.rows) > 1) + "\n"


def format_json(value: Any) -> str:
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def format_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """A column for each key of any row. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    columns = dict.fromkeys(key for row in rows for key in row)
    lines = [columns, *([row.get(key) for key in columns] for row in rows)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(cell, line) for line in lines)
    return text.getvalue()


def number_cell(value: float | None, spec: str = ".3f") -> str:
    return "none" if value is None else format(value, spec)


def interval_cell(mean: float | None, interval: Sequence[float] | None, spec: str = ".3f") -> str:
    """
    >>> interval_cell(2.5, [2, 3]), interval_cell(2.5, None, ".1f")
    ('2.500 (2.000 to 3.000)', '2.5')
    """
    ends = f" ({interval[0]:{spec}} to {interval[1]:{spec}})" if interval else ""
    return number_cell(mean, spec) + ends


def mean_cell(mean: float | None, interval: Sequence[float] | None, count: int) -> str:
    """
    >>> mean_cell(2.5, [2, 3], 4)
    '2.500 [2.000, 3.000] n=4'
    """
    ends = f" [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else ""
    return f"{number_cell(mean)}{ends} n={count}"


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
