"""The metrics beside libfmp, with a check that the two agree."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import RITORNELLO
from benchmarks.timing import Row, in_a_process, rates
from ritornello import evaluation
from ritornello.notation import read_midi


def peer_scape(matrix: np.ndarray) -> np.ndarray:
    import libfmp.c4

    return libfmp.c4.compute_fitness_scape_plot(matrix)[0]


def peer_indicators(chroma: np.ndarray) -> list[float]:
    import libfmp.c3
    import libfmp.c4

    features, _ = libfmp.c3.smooth_downsample_feature_sequence(chroma, 10, filt_len=21, down_sampling=5)
    features = libfmp.c3.normalize_feature_sequence(features, norm="2", threshold=0.001)
    tempi = libfmp.c4.compute_tempo_rel_set(0.5, 2, 7)
    matrix, _ = libfmp.c4.compute_sm_ti(features, features, 16, tempi, np.arange(12))
    matrix = libfmp.c4.threshold_matrix(matrix, 0.25, "relative", scale=True, penalty=-2)
    scape = peer_scape(libfmp.c4.normalization_properties_ssm(matrix))
    return [scape[rows].max(initial=0) for rows in (slice(5, 16), slice(15, 30), slice(29, 256))]


def _three_metrics(path: Path) -> list[float]:
    evaluation.pitch_class_entropy(path)
    evaluation.pitch_class_consistency(path)
    return list(evaluation.structureness(path).values())


def _seconds(ours: Callable[[], Any], theirs: Callable[[], Any]) -> tuple[float, float]:
    ours()
    results = []
    [fast] = rates(lambda _: results.append(ours()) or 1, rounds=5)
    [slow] = rates(lambda _: results.append(theirs()) or 1, rounds=1)
    np.testing.assert_allclose(results[0], results[-1], atol=1e-6)
    return 1 / fast, 1 / slow


def metrics(folders: Sequence[Path]) -> Iterator[Row]:
    """On a seeded choice among each folder's pieces of about three minutes."""
    for folder in folders:
        files = sorted(folder.rglob("*.mid*"))
        random.Random(1).shuffle(files)
        path = next((path for path in files if 160 < read_midi(path).seconds < 200), files[0])
        chroma = evaluation.chromagram(path)
        peer_indicators(chroma[:, :200])  # compile
        matrix = evaluation.self_similarity(chroma[:, :1255])
        ours, theirs = _seconds(partial(evaluation.scape_plot, matrix), partial(peer_scape, matrix))
        yield Row(f"Scape plot of {len(matrix)} frames, {folder.name}", ours, "libfmp", theirs, "s")
        ours, theirs = _seconds(partial(_three_metrics, path), partial(peer_indicators, chroma))
        yield Row(f"SI, PCE and PCC of a file, {folder.name}", ours, "libfmp, SI from chroma", theirs, "s")
    seconds, megabytes, _ = in_a_process([*RITORNELLO, "evaluate", path])
    yield Row(
        f"`ritornello evaluate` of that file, in {megabytes:.0f} MB",
        seconds,
        "libfmp, SI from chroma, warm",
        theirs,
        "s",
    )
