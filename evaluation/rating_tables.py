"""The summary of a listening study as tables."""

from ritornello.evaluation.markup import Table, format_csv, format_json, format_tables, mean_cell, number_cell
from ritornello.evaluation.ratings import Row
from ritornello.notation.printable import printable


def format_ratings(summary: dict[str, list[Row]], style: str = "text") -> str:
    """What `summarize_ratings` returned, as `text`, `markdown`, `latex`, `html`, `json` or `csv`."""
    if style == "json":
        return format_json(summary)
    if style == "csv":
        return format_csv([{"table": name} | row for name, rows in summary.items() for row in rows])
    means = [[*_names(row, "question", "corpus", "system"), *_mean(row)] for row in summary["means"]]
    tests = [
        [
            *_names(row, "question", "corpus", "system", "other"),
            number_cell(row["u"], ".10g"),
            *(number_cell(row[key], ".3g") for key in ("p", "p_adjusted")),
        ]
        for row in summary["tests"]
    ]
    levels = [[*_names(row, "system", "level"), *_mean(row)] for row in summary["levels"]]
    correlations = [
        [
            *_names(row, "system", "count"),
            number_cell(row["pearson"]),
            number_cell(row["p"], ".3g"),
            *(number_cell(row[key]) for key in ("spearman", "pearson_of_means")),
        ]
        for row in summary["correlations"]
    ]
    tables = (
        Table(
            "Means, with 95% BCa intervals and numbers of ratings.",
            [["Question", "Corpus", "System", "Mean", "Listeners"], *means],
        ),
        Table(
            "Mann-Whitney tests, two-sided; adjusted for their number by Benjamini and Hochberg.",
            [["Question", "Corpus", "A", "B", "U", "p", "Adjusted p"], *tests],
        ),
        Table("Heard similarity at each level.", [["System", "Level", "Mean", "Listeners"], *levels]),
        Table(
            "Correlation of heard similarity with the level.",
            [["System", "Ratings", "Pearson", "p", "Spearman", "Pearson of the means"], *correlations],
        ),
    )
    return format_tables(tables, style)


def _names(row: Row, *keys: str) -> list[str]:
    return ["(all)" if row[key] is None else printable(str(row[key])) or "(none)" for key in keys]


def _mean(row: Row) -> list[str]:
    interval = None if row["low"] is None else (row["low"], row["high"])
    return [mean_cell(row["mean"], interval, row["count"]), str(row["listeners"])]
