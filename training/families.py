"""Copies and variants of a piece, in any key, found at a cost near linear in the corpus.

A piece's sketch holds hashes of short runs of its intervals. Pieces that share enough of them are related,
and a family is everything that is related, directly or through others.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ritornello.notation import Performance, Tune
from ritornello.notation.loading import Music

_SKETCH_SIZE = 512
_SHARED_RUNS = 14
_MOST_HOLDERS = 32
_CHORD_SECONDS = 0.035
_BLOCK, _PARTS = 1024, 16


def sketch(music: Music) -> np.ndarray:
    """The lowest hashes of a piece's runs. Key, tempo, note values and repeated notes do not change them.

    A tune adds the runs of its accented notes, which variants keep when they change the notes between.
    """
    line = _top_line(music.to_performance(repeats=False) if isinstance(music, Tune) else music)
    intervals = np.diff(line)
    runs = [_hashes(intervals[intervals != 0], min(8, int(np.count_nonzero(intervals))), kind=1)]
    if isinstance(music, Tune):
        runs.append(_hashes(np.diff(_accents(music, fine=False)), 5, kind=2))
        runs.append(_hashes(np.diff(_accents(music, fine=True)), 7, kind=3))
    return np.unique(np.concatenate(runs))[:_SKETCH_SIZE].astype(np.int64)


def _top_line(performance: Performance) -> np.ndarray:
    notes = performance.notes
    chords = np.flatnonzero(np.diff(notes["onset"], prepend=-1) > _CHORD_SECONDS)
    return np.maximum.reduceat(notes["pitch"], chords)


def _accents(tune: Tune, fine: bool) -> np.ndarray:
    """The staff position that sounds at each half or third of a bar, or twice as often. Upbeats give none."""
    steps, step = [], None
    for bar in tune.bars:
        length, beats = bar.length, bar.meter.beats
        full = bar.meter.length or length
        if 2 * length < full:
            continue
        count = (3 if beats in (3, 9) else 2) * (1 + fine)
        twelfths = [0, 4, 6, 10] if fine and beats == 6 else list(range(0, 12, 12 // count))
        end = 0
        for event in bar.events:
            end += event.length
            step = max(event.pitches).step if event.pitches else step
            while twelfths and twelfths[0] * full < 12 * end:
                del twelfths[0]
                steps += [] if step is None else [step]
    return np.array(steps, np.int64)


def _hashes(intervals: np.ndarray, width: int, kind: int) -> np.ndarray:
    if len(intervals) < width:
        return np.empty(0, np.uint64)
    runs = sliding_window_view(intervals.astype(np.int64).view(np.uint64), width)
    hashes = np.full(len(runs), kind, np.uint64)
    for column in runs.T:
        hashes = (hashes + column) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes >> np.uint64(24)


def families(sketches: Sequence[np.ndarray]) -> np.ndarray:
    """The number of each piece's family."""
    count, sizes = len(sketches), np.array([len(one) for one in sketches])
    # A part of the runs at a time, to sort in little memory.
    parts = (_index([one[one % _PARTS == part] for one in sketches]) for part in range(_PARTS))
    holds = sparse.hstack(list(parts), format="csr")
    held_by = holds.T.tocsr()
    pairs = []
    for start in range(0, count, _BLOCK):
        shared = (holds[start : start + _BLOCK] @ held_by).tocoo()
        one, other = shared.row + start, shared.col
        related = shared.data >= np.minimum(_SHARED_RUNS, np.maximum(sizes[one], sizes[other]) / 2)
        pairs.append((one[related], other[related]))
    one, other = np.concatenate(pairs, axis=1)
    links = sparse.coo_array((np.ones(len(one)), (one, other)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _index(sketches: Sequence[np.ndarray]) -> sparse.csr_array:
    """Pieces by runs.

    The holders of a common run are cut into groups, each with a column of its own. That bounds the cost, and
    keeps stock phrases from joining everything. Each run cuts elsewhere, so many copies still form one chain.
    """
    hashes = np.concatenate(sketches)
    order = np.argsort(hashes, kind="stable")
    holders = np.repeat(np.arange(len(sketches), dtype=np.int32), [len(one) for one in sketches])
    hashes, holders = hashes[order], holders[order]
    opens = np.diff(hashes, prepend=-1) != 0
    starts = np.flatnonzero(opens)
    counts = np.diff(starts, append=len(hashes))
    for start, count in zip(starts[counts > _MOST_HOLDERS], counts[counts > _MOST_HOLDERS], strict=True):
        group = max(_MOST_HOLDERS**2 // int(count), 4)
        opens[start + int(hashes[start]) % group : start + count : group] = True
    columns = np.cumsum(opens, dtype=np.int32) - 1
    return sparse.csr_array(
        (np.ones(len(holders), np.int16), (holders, columns)), (len(sketches), max(opens.sum(), 1))
    )
