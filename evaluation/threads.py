"""Threads are enough here: the compiled loops, where the time goes, release the interpreter's lock."""

import numba


def thread_count(workers: int | None) -> int:
    """As many as were asked for, or else one for each core that this process may use."""
    if workers is not None and workers < 1:
        raise ValueError(f"workers is 1 or more, not {workers}")
    return workers or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
