"""Means with confidence intervals, tests between samples, and correlations."""

from collections.abc import Iterable, Sequence

import numpy as np

RESAMPLES = 9999
CONFIDENCE = 0.95

Values = Iterable[float | None]
"""`None` marks a piece that has no value."""


def mean_interval(values: Values, *, seed: int = 0) -> tuple[float | None, list[float] | None]:
    """The mean (`None` of no values), and its 95% BCa bootstrap interval (`None` of fewer than two)."""
    from scipy.stats import bootstrap

    sample = _sample(values)
    if len(sample) < 2:
        return (float(sample[0]) if len(sample) else None), None
    mean = float(sample.mean())
    if np.ptp(sample) <= 1e-9 * abs(mean):
        return mean, [mean, mean]
    result = bootstrap(
        (sample,),
        np.mean,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="BCa",
        batch=max(2**21 // len(sample), 1),
        rng=seed,
    )
    return mean, [float(end) for end in result.confidence_interval]


def mann_whitney(one: Values, other: Values) -> tuple[float | None, float | None]:
    """U of the first sample, and the two-sided p. Both are `None` if a sample is empty."""
    from scipy.stats import mannwhitneyu

    first, second = _sample(one), _sample(other)
    if not len(first) or not len(second):
        return None, None
    if np.ptp(np.concatenate((first, second))) == 0:
        return len(first) * len(second) / 2, 1.0
    result = mannwhitneyu(first, second)
    return float(result.statistic), float(result.pvalue)


def correlation(
    one: Sequence[float], other: Sequence[float], *, ranks: bool = False
) -> tuple[float | None, float | None]:
    """Pearson's r (Spearman's with `ranks`) and its two-sided p; `None` for under three pairs or a constant."""
    from scipy.stats import pearsonr, spearmanr

    first, second = _sample(one), _sample(other)
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return None, None
    result = (spearmanr if ranks else pearsonr)(first, second)
    return float(result.statistic), float(result.pvalue)


def _sample(values: Values) -> np.ndarray:
    sample = np.array([value for value in values if value is not None], dtype=float)
    if not np.isfinite(sample).all():
        raise ValueError("values must be finite; use None for a piece that has none")
    return sample
