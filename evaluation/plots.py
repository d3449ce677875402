"""Pictures of one piece. Each function draws on `ax`, or on a new pyplot figure, and returns the axes."""

from typing import TYPE_CHECKING

import numpy as np

from ritornello.evaluation.chroma import chromagram
from ritornello.evaluation.pieces import Input, as_performance
from ritornello.evaluation.scape import BANDS, LONGEST, scape_plot
from ritornello.evaluation.similarity import FRAME_RATE, self_similarity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WHOLE_SCAPE_FRAMES = 2 * LONGEST
_MOST_PIXELS = 1200


def plot_piano_roll(music: Input, *, ax: "Axes | None" = None, title: str = "Piano roll") -> "Axes":
    """Notes by pitch and time, darker when louder. Time starts at the first onset, as in the other plots."""
    from matplotlib.collections import PolyCollection
    from matplotlib.ticker import MultipleLocator

    notes = as_performance(music).notes
    ax = _axes(ax, title, "Time (s)", "Pitch")
    if not len(notes):
        return _silent(ax)
    starts, pitches = notes["onset"] - notes["onset"][0], notes["pitch"]
    times = starts[:, None] + notes["duration"][:, None] * [0, 1, 1, 0]
    boxes = np.stack((times, pitches[:, None] + [-0.45, -0.45, 0.45, 0.45]), axis=2)
    ax.add_collection(
        PolyCollection(list(boxes), array=notes["velocity"], cmap="Blues", clim=(-60, 110), lw=0)
    )
    ax.set_xlim(0, times.max())
    ax.set_ylim(pitches.min() - 6.5, pitches.max() + 6.5)
    ax.yaxis.set_major_locator(MultipleLocator(12))
    ax.yaxis.set_major_formatter(lambda pitch, _: f"C{int(pitch) // 12 - 1}")
    return ax


def plot_self_similarity(
    music: Input | np.ndarray, *, ax: "Axes | None" = None, title: str = "Self-similarity"
) -> "Axes":
    """Of a piece, or a matrix from `self_similarity`. A stripe beside the diagonal is a repeat."""
    matrix = _matrix(music)
    ax = _axes(ax, title, "Time (s)", "Time (s)")
    if not matrix.size:
        return _silent(ax)
    seconds, step = len(matrix) / FRAME_RATE, -(-len(matrix) // _MOST_PIXELS)
    shown = np.maximum(matrix[::step, ::step], 0)
    image = ax.imshow(shown, cmap="Greys", vmin=0, vmax=1, origin="lower", extent=(0, seconds, 0, seconds))
    ax.figure.colorbar(image, ax=ax, label="Similarity")
    return ax


def plot_scape(music: Input | np.ndarray, *, ax: "Axes | None" = None, title: str = "Scape plot") -> "Axes":
    """The fitness of each segment, at its centre and length, with each band's best marked.

    Args:
        music: A piece, or its matrix from `self_similarity`. Past 256 s, segments are drawn up to 128 s only.
    """
    matrix = _matrix(music)
    ax = _axes(ax, title, "Centre of segment (s)", "Length of segment (s)")
    if not matrix.size:
        return _silent(ax)
    frames = len(matrix)
    fitness = scape_plot(matrix, max_length=None if frames <= _WHOLE_SCAPE_FRAMES else LONGEST)
    centred = np.full(fitness.shape, np.nan)
    for row, values in enumerate(fitness):
        centred[row, row // 2 : row // 2 + frames - row] = values[: frames - row]
    ax.set_facecolor("0.93")
    extent = (0, frames / FRAME_RATE, 0, len(fitness) / FRAME_RATE)
    top = max(0.6, fitness.max())  # one scale for most pieces
    image = ax.imshow(centred, cmap="magma_r", vmin=0, vmax=top, origin="lower", extent=extent, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Fitness")
    for (band, (least, most)), marker in zip(BANDS.items(), "os^", strict=True):
        rows = fitness[least - 1 : most]
        if rows.max(initial=0) > 0:
            row, start = divmod(int(rows.argmax()), frames)
            place = ((start + (least + row) / 2) / FRAME_RATE, (least + row) / FRAME_RATE)
            ax.plot(*place, marker, color="cyan", markeredgecolor="black", label=f"{band} {rows.max():.2f}")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right", fontsize="small", handletextpad=0)
    return ax


def _matrix(music: Input | np.ndarray) -> np.ndarray:
    if not isinstance(music, np.ndarray):
        return self_similarity(chromagram(music))
    if music.ndim != 2 or music.shape[0] != music.shape[1]:
        raise ValueError(f"a self-similarity matrix is square, not of shape {music.shape}")
    return music


def _axes(ax: "Axes | None", title: str, across: str, up: str) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.set_title(title, parse_math=False, usetex=False)
    ax.set(xlabel=across, ylabel=up)
    return ax


def _silent(ax: "Axes") -> "Axes":
    ax.text(0.5, 0.5, "Silent", ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax
