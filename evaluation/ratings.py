"""What listeners' ratings say: means, tests between systems, and how heard similarity follows the level."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from ritornello.evaluation.intervals import correlation, mann_whitney, mean_interval

Row = dict[str, Any]


class Rating(NamedTuple):
    """One listener's answer to one question about one piece, or about a pair of sections with a `level`."""

    listener: str
    question: str
    value: float
    system: str
    corpus: str = ""
    level: int | None = None


def summarize_ratings(ratings: Iterable[Rating], *, seed: int = 0) -> dict[str, list[Row]]:
    """Every rating is taken as one independent observation, as in Gomes (2023).

    Returns:
        Four lists of flat rows. A `corpus` or a `system` of `None` means all of them.
        `means`: of each question and system, overall and by corpus, with 95% BCa intervals.
        `tests`: two-sided Mann-Whitney tests of each pair of systems, likewise. `u` is that of `system`, and
        `p_adjusted` is by Benjamini and Hochberg, over all these tests.
        `levels`: the mean rating at each level. `correlations`: of the ratings with the level.
    """
    summary: dict[str, list[Row]] = {"means": [], "tests": [], "levels": [], "correlations": []}
    for question, asked in _grouped(ratings, "question").items():
        # In order, so that the bootstrap does not depend on who answered first.
        asked.sort(key=lambda rating: (rating.value, rating.level or 0))
        for corpus, within in _whole_and_parts(asked, "corpus"):
            place, systems = {"question": question, "corpus": corpus}, _sorted_groups(within, "system")
            summary["means"] += [place | {"system": name} | _mean(own, seed) for name, own in systems]
            for (one, first), (other, second) in combinations(systems, 2):
                u, p = mann_whitney(_values(first), _values(second))
                counts = {"count": len(first), "other_count": len(second)}
                summary["tests"].append(place | {"system": one, "other": other, **counts, "u": u, "p": p})
        pairs = [rating for rating in asked if rating.level is not None]
        for system, own in _whole_and_parts(pairs, "system") if pairs else ():
            place = {"question": question, "system": system}
            levels = [{"level": level} | _mean(at, seed) for level, at in _sorted_groups(own, "level")]
            summary["levels"] += [place | level for level in levels]
            summary["correlations"].append(place | _correlations(own, levels))
    _adjust(summary["tests"])
    return summary


def _grouped(ratings: Iterable[Rating], field: str) -> dict[Any, list[Rating]]:
    groups = defaultdict(list)
    for rating in ratings:
        groups[getattr(rating, field)].append(rating)
    return groups


def _sorted_groups(ratings: Iterable[Rating], field: str) -> list[tuple[Any, list[Rating]]]:
    return sorted(_grouped(ratings, field).items())


def _whole_and_parts(ratings: list[Rating], field: str) -> Iterator[tuple[str | None, list[Rating]]]:
    """All the ratings, and then each group of them if there are several."""
    yield None, ratings
    if len(groups := _sorted_groups(ratings, field)) > 1:
        yield from groups


def _values(ratings: Iterable[Rating]) -> list[float]:
    return [rating.value for rating in ratings]


def _mean(ratings: Sequence[Rating], seed: int) -> Row:
    low, high = mean_interval(_values(ratings), seed=seed)[1] or (None, None)
    counts = {"count": len(ratings), "listeners": len({rating.listener for rating in ratings})}
    return counts | {"mean": fmean(_values(ratings)), "low": low, "high": high}


def _correlations(ratings: Sequence[Rating], means: Sequence[Row]) -> Row:
    levels = [rating.level for rating in ratings if rating.level is not None]
    r, p = correlation(levels, _values(ratings))
    return {
        "count": len(ratings),
        "pearson": r,
        "p": p,
        "spearman": correlation(levels, _values(ratings), ranks=True)[0],
        "pearson_of_means": correlation([row["level"] for row in means], [row["mean"] for row in means])[0],
    }


def _adjust(tests: Sequence[Row]) -> None:
    from scipy.stats import false_discovery_control

    for test, p in zip(tests, false_discovery_control([test["p"] for test in tests]).flat, strict=True):
        test["p_adjusted"] = float(p)
