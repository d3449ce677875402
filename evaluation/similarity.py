"""The enhanced self-similarity matrix of a chromagram."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ritornello.notation import limits
from ritornello.notation.compiling import compiled

CHROMA_RATE = 10
FRAME_RATE = 2
MOST_SECONDS = 90 * 60
PENALTY = -2.0

_BOX = 21
_SILENCE = 0.001
_DIAGONAL = 16
_TEMPI = np.exp(np.linspace(np.log(0.5), np.log(2), 7))
_KEPT = 0.25
_TIE = 1e-10


def check_seconds(seconds: float) -> None:
    """Refuse music so long that its matrix would take over a gigabyte."""
    limits.check(seconds, MOST_SECONDS, "seconds for structureness")


def self_similarity(chroma: ArrayLike) -> np.ndarray:
    """How alike each half second of a piece is to each other, in any key and at half to double the tempo.

    Args:
        chroma: Shape (12, frames), at 10 Hz, with no negative values.

    Returns:
        A square matrix at 2 Hz. The top quarter of its cells run from 0 to 1, the rest are -2, and the
        diagonal is 1.
    """
    features = smoothed(chroma)
    frames = features.shape[1]
    matrix = np.zeros((frames, frames))
    if frames:
        sizes = np.ceil(frames / _TEMPI).astype(int)
        stretched = tuple(_resampling(frames, size) for size in sizes)
        restored = tuple(_resampling(size, frames) for size in sizes)
        _smooth_diagonals(np.ascontiguousarray(features.T), stretched, restored, matrix)
        _keep_top(matrix)
    return matrix


def smoothed(chroma: ArrayLike) -> np.ndarray:
    """Chroma averaged over two seconds, at 2 Hz and of unit length. Silence has all classes alike."""
    chroma = np.asarray(chroma, dtype=float)
    if chroma.ndim != 2 or len(chroma) != 12:
        raise ValueError(f"chroma has the shape (12, frames), not {chroma.shape}")
    if not (np.isfinite(chroma) & (chroma >= 0)).all():
        raise ValueError("chroma must be finite and not negative")
    check_seconds(chroma.shape[1] / CHROMA_RATE)
    if not chroma.size:
        return chroma
    windows = sliding_window_view(np.pad(chroma, ((0, 0), (_BOX // 2, _BOX // 2))), _BOX, axis=1)
    features = windows[:, :: CHROMA_RATE // FRAME_RATE].mean(axis=2)
    features[:, np.linalg.norm(features, axis=0) <= _SILENCE] = 1
    return features / np.linalg.norm(features, axis=0)


def _resampling(old: int, new: int) -> np.ndarray:
    """For each of `new` frames, the one of `old` frames that it shows."""
    return np.maximum(np.round(np.arange(1, new + 1) / new * old) - 1, 0).astype(np.uint32)


@compiled(nogil=True)
def _smooth_diagonals(
    features: np.ndarray,
    stretched: tuple[np.ndarray, ...],
    restored: tuple[np.ndarray, ...],
    matrix: np.ndarray,
) -> None:
    """Raise each cell to its best sum along a diagonal, over transpositions, tempi and both directions.

    Rows stream past a running sum for each diagonal. The window that ends at a cell is that cell's backward
    sum, and the forward sum of the cell where it starts.
    """
    frames, reach = len(features), _DIAGONAL - 1
    widest = max([len(columns) for columns in stretched]) + reach
    sums = np.zeros((len(stretched), frames + reach + widest, 12))
    products = np.zeros((_DIAGONAL, frames, 12))
    turned, best = np.empty((12, 12)), np.empty(widest)
    for row in range(frames + reach):
        newest, oldest = products[row % _DIAGONAL], products[(row + 1) % _DIAGONAL]
        newest[:] = 0
        if row < frames:
            for shift in range(12):
                turned[shift] = np.roll(features[row], -shift)
            for column in range(frames):
                for shift in range(12):
                    product = 0.0
                    for pitch in range(12):
                        product += turned[shift, pitch] * features[column, pitch]
                    newest[column, shift] = product
        for tempo in range(len(stretched)):
            columns, running = stretched[tempo], sums[tempo, frames + reach - row :]
            for at in range(len(columns) + reach):
                entering, leaving, top = at < len(columns), at >= reach, 0.0
                new, old = columns[at if entering else 0], columns[at - reach if leaving else 0]
                for shift in range(12):
                    total = running[at, shift] + (newest[new, shift] if entering else 0.0)
                    running[at, shift] = total - (oldest[old, shift] if leaving else 0.0)
                    top = max(top, total)
                best[at] = top
            if row < frames:
                _raise(matrix[row], best, restored[tempo])
            if row >= reach:
                _raise(matrix[row - reach], best[reach:], restored[tempo])


@compiled()
def _raise(cells: np.ndarray, values: np.ndarray, places: np.ndarray) -> None:
    for at in range(len(cells)):
        cells[at] = max(cells[at], values[places[at]])


def _keep_top(matrix: np.ndarray) -> None:
    """Cells that tie with the threshold are all kept, so that rounding error cannot pass for structure."""
    rank = min(round(matrix.size * (1 - _KEPT)), matrix.size - 1)
    threshold = np.partition(matrix, rank, axis=None)[rank]
    dropped, spread = matrix < threshold - _TIE, matrix.max() - threshold
    if spread > _TIE:
        matrix -= threshold
        matrix /= spread
        np.maximum(matrix, 0, out=matrix)
    else:
        matrix[:] = 1
    matrix[dropped] = PENALTY
    np.fill_diagonal(matrix, 1)
