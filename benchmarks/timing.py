"""Side-by-side timing, and the rows of the table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Work = Callable[[int], float]
"""Takes the number of the round, as a seed, and returns how much it did."""


class Row(NamedTuple):
    """With `unit` as a rate, more is better. With `s` or `MB`, less is."""

    work: str
    ours: float
    peer: str
    theirs: float
    unit: str = "tokens/s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs if "/" in self.unit else self.theirs / self.ours
        ours, theirs = (
            f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (self.ours, self.theirs)
        )
        return f"| {self.work} | {ours} {self.unit} | {self.peer} | {theirs} | {ratio:.{1 + (ratio < 2)}f} |"


def rates(*works: Work, rounds: int = 3) -> list[float]:
    """The median rate of each by the wall clock. They take turns, so that a change in the load hits all."""

    def rate(work: Work, seed: int) -> float:
        start = time.perf_counter()
        return work(seed) / (time.perf_counter() - start)

    turns = [[rate(work, seed) for work in works] for seed in range(rounds)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def in_a_process(arguments: Sequence[Any], **environment: str) -> tuple[float, float, str]:
    """The seconds, peak megabytes and output of a new Python process, on Linux."""
    # A child's peak starts from its parent's size, so a small parent stands between.
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-S", "-c", between, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    *output, last = done.stdout.splitlines()
    seconds, megabytes = map(float, last.split())
    return seconds, megabytes, "\n".join(output)
