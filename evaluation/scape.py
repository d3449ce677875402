"""Scape plots, and the three indicators that sum one up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from ritornello.evaluation.path_families import fill_fitness
from ritornello.evaluation.threads import thread_count
from ritornello.notation import limits

BANDS = {"short": (6, 16), "medium": (16, 30), "long": (30, 256)}
"""The least and greatest length of a segment in each band, in frames of half a second."""

LONGEST = BANDS["long"][1]
MOST_FRAMES = 2400
"""Of a scape plot with segments longer than `LONGEST`, whose cost grows as the fourth power."""

_SCOUTING = 5  # a first look at one segment in 25 finds a fitness that few of the rest can beat


def scape_plot(ssm: ArrayLike, *, max_length: int | None = None, workers: int | None = None) -> np.ndarray:
    """How well each segment of a piece explains the rest of it.

    Args:
        ssm: A square matrix with a diagonal of 1 and nothing above 1, as `self_similarity` makes.
        max_length: Stop at segments of this many frames.
        workers: Threads; one for each core by default.

    Returns:
        Fitness from 0 to 1, indexed `[length - 1, start]`. It is 0 where a segment would run past the end.
    """
    if max_length is not None and max_length < 1:
        raise ValueError(f"max_length is 1 or more frames, not {max_length}")
    matrix, columns, fitness = _prepare(ssm, max_length)
    threads, no_bands = min(thread_count(workers), len(matrix)), np.empty((0, 2), np.int64)
    with ThreadPoolExecutor(max(threads, 1)) as pool:
        list(
            pool.map(
                lambda at: fill_fitness(matrix, columns, fitness, no_bands, at, threads, 1), range(threads)
            )
        )
    return fitness


def indicators(ssm: ArrayLike) -> dict[str, float]:
    """The highest fitness in each band; 0 if the piece is too short for it. Quicker than the whole plot."""
    matrix, columns, fitness = _prepare(ssm, LONGEST)
    for step in (_SCOUTING, 1) if len(matrix) else ():
        fill_fitness(matrix, columns, fitness, np.array(list(BANDS.values()), np.int64), 0, step, step)
    return {band: float(fitness[least - 1 : most].max(initial=0)) for band, (least, most) in BANDS.items()}


def _prepare(ssm: ArrayLike, max_length: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The checked matrix, its transpose, and an empty plot."""
    matrix = np.asarray(ssm, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a self-similarity matrix is square, not of shape {matrix.shape}")
    frames = len(matrix)
    longest = min(max_length or frames, frames)
    if longest > LONGEST:
        limits.check(frames, MOST_FRAMES, f"frames for a scape plot without max_length={LONGEST} or less")
    if not np.isfinite(matrix).all():
        raise ValueError("a self-similarity matrix must be finite")
    if matrix.max(initial=0) > 1 + 1e-6 or not np.allclose(matrix.diagonal(), 1, rtol=0, atol=1e-6):
        raise ValueError("a self-similarity matrix has 1 on its diagonal, and nothing above 1")
    return np.ascontiguousarray(matrix), np.ascontiguousarray(matrix.T), np.zeros((longest, frames))
