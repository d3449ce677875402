"""Time the metrics beside libfmp, and check that the two agree.

    pip install --no-deps libfmp pretty_midi && pip install ipython librosa mido pandas
    python benchmarks/metrics.py THREE_MINUTES.mid [...] [--long LONG.mid] [--tunes ABC_FOLDER]

Times are CPU seconds of one thread unless they say otherwise, with the code compiled: the best of five for
ours, and one run for libfmp.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import libfmp.c3
import libfmp.c4
import numpy as np

from ritornello import evaluation
from ritornello.notation import read_corpus, to_performance

ALONE = """
import sys, time
from ritornello.evaluation import structureness
structureness(sys.argv[1])
kilobytes = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")][0]
print(f"{time.process_time():.1f} s, {int(kilobytes) / 1024:.0f} MB")
"""


def timed(
    function: Callable[..., Any],
    *arguments: Any,
    runs: int = 1,
    clock: Callable[[], float] = time.process_time,
) -> tuple[Any, float]:
    seconds = []
    for _ in range(runs):
        start = clock()
        result = function(*arguments)
        seconds.append(clock() - start)
    return result, min(seconds)


def peer_scape(matrix: np.ndarray) -> np.ndarray:
    return libfmp.c4.compute_fitness_scape_plot(matrix)[0]


def peer_indicators(chroma: np.ndarray) -> list[float]:
    features, _ = libfmp.c3.smooth_downsample_feature_sequence(chroma, 10, filt_len=21, down_sampling=5)
    features = libfmp.c3.normalize_feature_sequence(features, norm="2", threshold=0.001)
    tempi = libfmp.c4.compute_tempo_rel_set(0.5, 2, 7)
    matrix, _ = libfmp.c4.compute_sm_ti(features, features, 16, tempi, np.arange(12))
    matrix = libfmp.c4.threshold_matrix(matrix, 0.25, "relative", scale=True, penalty=-2)
    scape = peer_scape(libfmp.c4.normalization_properties_ssm(matrix))
    return [scape[rows].max(initial=0) for rows in (slice(5, 16), slice(15, 30), slice(29, 256))]


def all_three(path: Path) -> list[float]:
    evaluation.pitch_class_entropy(path)
    evaluation.pitch_class_consistency(path)
    return list(evaluation.structureness(path).values())


def side_by_side(task: str, ours: tuple[Any, float], theirs: tuple[Any, float]) -> None:
    difference = np.abs(np.subtract(ours[0], theirs[0])).max()
    ratio = theirs[1] / ours[1]
    print(f"  {task}: {ours[1]:.3f} s, libfmp {theirs[1]:.2f} s, {ratio:.0f}x; differ by {difference:.0e}")


def alone(path: Path, **environment: str) -> str:
    """The time and peak memory of a new process (on Linux), imports included."""
    return subprocess.check_output(
        [sys.executable, "-c", ALONE, path], env=os.environ | environment, text=True
    ).strip()


def time_novelty(folder: Path) -> None:
    pieces = [to_performance(music) for _, music in read_corpus(folder)[0]]
    random.Random(0).shuffle(pieces)
    queries, corpus = pieces[:100], (2 * pieces[100:])[:10_000]
    index, indexing = timed(evaluation.CorpusIndex, corpus)
    _, searching = timed(lambda: [evaluation.novelty(query, index) for query in queries])
    print(f"novelty: {len(corpus):,} tunes ({len(pieces) - 100:,} distinct), {sum(map(len, corpus)):,} notes")
    print(f"  indexed in {indexing:.1f} s; {1000 * searching / len(queries):.1f} ms a search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pieces", type=Path, nargs="+")
    parser.add_argument("--long", type=Path)
    parser.add_argument("--tunes", type=Path)
    arguments = parser.parse_args()
    for path in arguments.pieces:
        chroma = evaluation.chromagram(path)
        peer_indicators(chroma[:, :200])  # compile
        print(f"{path.name}: {to_performance(path).seconds:.0f} s")
        matrix = evaluation.self_similarity(chroma[:, :1250])
        ours = timed(partial(evaluation.scape_plot, workers=1), matrix, runs=5)
        side_by_side(f"scape plot, {len(matrix)} frames", ours, timed(peer_scape, matrix))
        ours = timed(evaluation.scape_plot, matrix, runs=5, clock=time.perf_counter)
        side_by_side(
            "on all cores, by the wall clock", ours, timed(peer_scape, matrix, clock=time.perf_counter)
        )
        side_by_side("three metrics", timed(all_three, path, runs=5), timed(peer_indicators, chroma))
    with tempfile.TemporaryDirectory() as cache:
        for call in ("compiling", "with the cache"):
            print(f"a new process, {call}: {alone(arguments.pieces[0], NUMBA_CACHE_DIR=cache)}")
    if arguments.long:
        print(f"{to_performance(arguments.long).seconds / 60:.0f} minutes: {alone(arguments.long)}")
    if arguments.tunes:
        time_novelty(arguments.tunes)


if __name__ == "__main__":
    main()
