"""How many pitch classes a piece uses, and how steadily (Gomes, 2023)."""

import numpy as np

from ritornello.evaluation.pieces import Input, as_performance

PSEUDO_COUNT = 0.5
SPANS = 8


def pitch_class_entropy(music: Input) -> float:
    """The Shannon entropy in bits of the pitch classes of all onsets: 0 for one class or none, 3.585 at most.

    >>> pitch_class_entropy("K:C\\nCDEF|")
    2.0
    """
    counts = np.bincount(as_performance(music).notes["pitch"] % 12)
    shares = counts[counts > 0] / counts.sum()
    return float(np.sum(shares * np.log2(1 / shares)))


def pitch_class_consistency(music: Input, *, pseudo_count: float = PSEUDO_COUNT, spans: int = SPANS) -> float:
    """The mean of KL(span ‖ previous span) in bits, over the pitch classes of onsets. Lower is steadier.

    Args:
        pseudo_count: Added to each class in each span, as an empty class would make the divergence infinite.
        spans: The equal spans of time from the first onset to the last.

    Returns:
        0 for music with fewer than two onset times, in which nothing changes.
    """
    if not 0 < pseudo_count < np.inf:
        raise ValueError(f"pseudo_count is a number above 0, not {pseudo_count}")
    if not isinstance(spans, int | np.integer) or not 2 <= spans <= 10_000:
        raise ValueError(f"spans is a whole number from 2 to 10,000, not {spans}")
    notes = as_performance(music).notes
    times = notes["onset"] - notes["onset"][:1]
    if not times.any():
        return 0.0
    # Written music has onsets right on the borders, where rounding error must not choose the span.
    places = np.minimum((times / times[-1] * spans + 1e-9).astype(int), spans - 1)
    counts = (
        np.bincount(12 * places + notes["pitch"] % 12, minlength=12 * spans).reshape(spans, 12) + pseudo_count
    )
    shares = counts / counts.sum(axis=1, keepdims=True)
    return float(np.sum(shares[1:] * np.log2(shares[1:] / shares[:-1]), axis=1).mean())
