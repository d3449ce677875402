"""A comparison as one HTML page that needs no other file."""

import base64
import html
import io
from typing import TYPE_CHECKING

import numpy as np
from tqdm.auto import tqdm

from ritornello.evaluation.chroma import chromagram
from ritornello.evaluation.comparison import Comparison, Group
from ritornello.evaluation.measuring import sampled
from ritornello.evaluation.pieces import Piece, Recording, progress_bar
from ritornello.evaluation.plots import plot_piano_roll, plot_scape, plot_self_similarity
from ritornello.evaluation.similarity import self_similarity
from ritornello.evaluation.tables import format_comparison
from ritornello.notation import NotationError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ritornello evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; margin: 1.5rem 0; font-variant-numeric: tabular-nums; }
caption, figcaption { text-align: left; color: #555; padding-bottom: .3rem; }
th, td { text-align: left; padding: .2rem 1.5rem .2rem 0; border-bottom: 1px solid #ddd; }
h2, figcaption { overflow-wrap: anywhere; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
</style>
<h1>Ritornello evaluation</h1>"""


def html_report(comparison: Comparison, *, examples: int = 3, progress: bool | None = None) -> str:
    """The tables, the spread of each measure, and pictures of some pieces from each folder.

    Args:
        examples: How many pieces of each folder to draw. They are evenly spaced by rank, from the highest
            long structureness to the lowest.
    """
    if examples < 0:
        raise ValueError(f"examples is 0 or more, not {examples}")
    parts = [_HEAD, format_comparison(comparison, "html")]
    if comparison.measures:
        parts.append(
            _figure(_spreads(comparison), "Each piece is a dot; black marks the mean and its interval.")
        )
    for group in comparison.groups if examples else ():
        parts.append(f"<h2>{html.escape(group.name)}</h2>")
        parts += map(_portrait, tqdm(_examples(group, examples), **progress_bar("drawing", progress)))
    return "\n".join((*parts, "</html>\n"))


def _examples(group: Group, count: int) -> list[Piece]:
    pieces = [piece for piece in group.pieces if not isinstance(piece.music, NotationError)]
    if result := group.results.get("structureness"):
        measured = sampled(group.pieces, result["settings"]["sample"], result["settings"]["seed"])
        scored = [pair for pair in zip(result["long_values"], measured, strict=True) if pair[0] is not None]
        pieces = [piece for _, piece in sorted(scored, key=lambda pair: -pair[0])]
    return [pieces[round(at)] for at in np.linspace(0, len(pieces) - 1, min(count, len(pieces)))]


def _portrait(piece: Piece) -> str:
    assert not isinstance(piece.music, NotationError)
    try:
        matrix = self_similarity(chromagram(piece.music))
    except NotationError as error:
        return f"<p>{html.escape(piece.name)} cannot be drawn: {html.escape(error.cause)}.</p>"
    figure = _new_figure(14, 3.8)
    if isinstance(piece.music, Recording):
        similarity, scape = figure.subplots(1, 2)
    else:
        roll, similarity, scape = figure.subplots(1, 3, width_ratios=(1.5, 1, 1.1))
        plot_piano_roll(piece.music, ax=roll)
    plot_self_similarity(matrix, ax=similarity)
    plot_scape(matrix, ax=scape)
    return _figure(figure, piece.name)


def _spreads(comparison: Comparison) -> "Figure":
    measures, groups = comparison.measures, comparison.groups
    columns = min(len(measures), 6)
    rows = -(-len(measures) // columns)
    figure = _new_figure(2 + 2 * columns, rows * (0.9 + 0.55 * len(groups)))
    names = [group.name if len(group.name) <= 24 else "…" + group.name[-23:] for group in groups]
    jitter = np.random.default_rng(0)
    for at, (metric, key, label) in enumerate(measures):
        ax = figure.add_subplot(rows, columns, at + 1, title=label, ylim=(len(groups) - 0.5, -0.5))
        for place, group in enumerate(groups):
            result = group.results[metric]
            values = [value for value in result[f"{key}_values"] if value is not None]
            if values:
                ax.scatter(
                    values, place + jitter.uniform(-0.3, 0.3, len(values)), 10, f"C{place}", alpha=0.4, lw=0
                )
                ax.plot(
                    result[f"{key}_interval"] or [result[key]] * 2, [place] * 2, "k", result[key], place, "k|"
                )
        ax.set_yticks(range(len(groups)), [""] * len(groups) if at % columns else names, parse_math=False)
    return figure


def _new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _figure(figure: "Figure", caption: str) -> str:
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    source, text = base64.b64encode(picture.getvalue()).decode(), html.escape(caption)
    image = f'<img alt="{text}" src="data:image/png;base64,{source}">'
    return f"<figure><figcaption>{text}</figcaption>{image}</figure>"
