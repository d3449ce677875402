"""The fitness of segments (Müller, Grosche and Jiang, 2011), by an exact but sparse dynamic programme.

A path crosses a segment's columns of the matrix with steps (1,1), (2,1) and (1,2). A family is paths that
share no row. The textbook fills a rows x columns table for each segment and backtracks. Here:

- A *tally* of the rows covered and the cells used travels beside each score, so nothing is backtracked.
- `WIDTH` segments with one start and neighbouring ends advance together, one to a SIMD lane.
- One backward pass for those ends gives the best that any path can still gain from each cell. It serves
  every start. A cell that cannot end above the best finished family is dropped, and most cannot.
- The same pass bounds a segment's score, and so its fitness. Segments that cannot matter are never started.

Scores are summed in the textbook's order and ties are broken as the reference breaks them.
"""

from typing import Any

import numpy as np

from ritornello.evaluation.lanes import WIDTH, any_above, if_above, load, new_lanes, spread, store
from ritornello.notation.compiling import compiled

_ROW = 2.0**24  # a tally is rows * _ROW + cells
_STEP = _ROW + 1
_SLACK = 1e-7  # bounds are summed in another order than scores, so they differ in the last bits
_NEVER = -np.inf


@compiled(nogil=True)
def fill_fitness(
    matrix: np.ndarray,
    columns: np.ndarray,
    fitness: np.ndarray,
    bands: np.ndarray,
    phase: int,
    period: int,
    stride: int,
) -> None:
    """Fill in `fitness[length - 1, start]`, which holds zeros or what an earlier call found.

    Args:
        columns: The matrix transposed. Both are contiguous.
        bands: Rows of (least length, greatest length). If there are any, only each band's maximum is sure to
            be filled in: a segment that cannot beat the best so far is passed over.
        phase, period: Of each `period` blocks of ends, only the one at `phase` is done.
        stride: Of each `stride` starts, only one is done.
    """
    longest, frames = fitness.shape
    gains, tolled_gains = np.empty((2, longest + WIDTH, frames))
    table, results = new_lanes(4 * (longest + WIDTH)), new_lanes(3)
    from_row, arrivals = np.full(frames + longest + WIDTH, _NEVER), np.empty(frames)
    best = np.zeros(len(bands))
    for length in range(1, longest + 1):
        _note_best(best, bands, length, fitness[length - 1].max())
    # Where the reference backtracks by another step than it scored, its path is worse by at most this.
    detour = 1 - min(matrix.min(), 0.0)
    for last_end in range(frames - 1 - WIDTH * phase, -1, -WIDTH * period):
        span = min(last_end + 1, longest + WIDTH - 1)
        _fill_gains(columns, last_end, span, 0.0, gains)
        # Coverage is below 1, so fitness above `level` needs a mean score above `toll` a cell.
        level = best[-1] if len(bands) else 0.0
        toll = level / (2 - level)
        if toll:
            _fill_gains(columns, last_end, span, toll, tolled_gains)
        served = frames
        for width in range(1, span + 1, stride):
            start, shortest = last_end + 1 - width, max(width - WIDTH + 1, 1)
            to_beat = 1.0 if len(bands) else 0.0
            for band in range(len(bands)):
                if bands[band, 0] <= width and shortest <= bands[band, 1]:
                    to_beat = min(to_beat, best[band])
            if (
                to_beat >= level
                and toll * shortest > detour
                and _score_bound(columns, tolled_gains, start, width, detour - toll, from_row)
                < shortest - _SLACK
            ):
                continue
            # A cell covers at most two rows, so fitness <= sqrt(2 * (score - length) / frames).
            needed = shortest + to_beat**2 * frames / 2
            if width > WIDTH:
                if _score_bound(columns, gains, start, width, 0.0, from_row) < needed - _SLACK:
                    continue
                # That bound lets the first path end too soon. Where it can really end is found for many starts.
                if start < served:
                    served = max(start - WIDTH + 1, 0)
                    arrivals = _arrivals(columns, served, start, last_end)
                if (arrivals + from_row[1 : frames + 1]).max() < needed - _SLACK:
                    continue
            _best_families(matrix, columns, gains, start, width, table, results)
            for length in range(shortest, min(width, longest) + 1):
                lane = length - width + WIDTH - 1
                fitness[length - 1, start] = _fitness(results[0, lane], results[1, lane], length, frames)
                _note_best(best, bands, length, fitness[length - 1, start])


@compiled()
def _note_best(best: np.ndarray, bands: np.ndarray, length: int, fitness: float) -> None:
    for band in range(len(bands)):
        if bands[band, 0] <= length <= bands[band, 1]:
            best[band] = max(best[band], fitness)


@compiled()
def _fitness(score: float, tally: float, length: int, frames: int) -> float:
    rows, cells = divmod(tally, _ROW)
    quality, coverage = (score - length) / cells, (rows - length) / frames
    return 2 * quality * coverage / (quality + coverage + 1e-16)


@compiled()
def _fill_gains(columns: np.ndarray, last_end: int, span: int, toll: float, gains: np.ndarray) -> None:
    """`gains[k, row]`: the most that a path can add after column `last_end - k`, on its way to any end.

    Each cell on the way costs `toll`.
    """
    frames = len(columns)
    near, far = np.full(frames + 2, _NEVER), np.full(frames + 2, _NEVER)
    for back in range(span):
        stop, gain, column = 0.0 if back < WIDTH else _NEVER, gains[back], columns[last_end - back]
        for row in range(frames):
            gain[row] = max(max(near[row + 1], near[row + 2]), max(far[row + 1], stop))
        for row in range(frames):
            far[row] = gain[row] + (column[row] - toll)
        near, far = far, near


@compiled()
def _arrivals(columns: np.ndarray, first_start: int, last_start: int, last_end: int) -> np.ndarray:
    """For each row, the best path that ends in it, from any of the starts to any of the ends."""
    frames = len(columns)
    near, far = np.full(frames + 2, _NEVER), np.full(frames + 2, _NEVER)
    scores, arrivals = np.empty(frames), np.full(frames, _NEVER)
    for column in range(first_start, last_end + 1):
        enter, cells = 0.0 if column <= last_start + 1 else _NEVER, columns[column]
        for row in range(frames):
            scores[row] = max(max(near[row + 1], near[row]), max(far[row + 1], enter)) + cells[row]
        for row in range(frames):
            far[row + 2] = scores[row]
        near, far = far, near
        if column > last_end - WIDTH:
            arrivals = np.maximum(arrivals, scores)
    return arrivals


@compiled()
def _score_bound(
    columns: np.ndarray, gains: np.ndarray, start: int, width: int, bonus: float, from_row: np.ndarray
) -> float:
    """No family of two or more paths scores more, with a bonus for each. (One path alone has fitness 0.)

    `from_row[row]` becomes the like bound on one or more paths that start at that row or later.
    """
    frames, least_rows = len(columns), (width - WIDTH + 1) // 2 + 1
    one_or_more = two_or_more = from_second = _NEVER
    for row in range(frames - 1, -1, -1):
        # The reference lets a path skip the first column, after a free row.
        path = max(columns[start, row] + gains[width - 1, row], from_second) + bonus
        from_second = columns[start + 1, row] + gains[width - 2, row]
        joined = path + from_row[row + least_rows]
        two_or_more = max(two_or_more, joined)
        from_row[row] = one_or_more = max(one_or_more, max(path, joined))
    return two_or_more


@compiled(inline="always")
def _better(score: Any, tally: Any, other_score: Any, other_tally: Any) -> tuple[Any, Any]:
    """In each lane the higher score and its tally; the first, in a tie."""
    return if_above(other_score, score, other_score, score), if_above(other_score, score, other_tally, tally)


@compiled()
def _best_families(
    matrix: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    start: int,
    width: int,
    table: np.ndarray,
    results: np.ndarray,
) -> None:
    """Put scores in `results[0]` and tallies in `results[1]`, for the segments of `width` and just under.

    `table` holds the last two rows, interleaved: the score of column j is at `4 * j + 2 * (row % 2)`, with
    its tally after it. Each row is `_NEVER` outside its window, from `low` to `high`.
    """
    frames, never = len(columns), spread(_NEVER)
    for at in range(0, 4 * width, 2):
        store(table, at, never)
    for lane in range(WIDTH):
        results[2, lane] = width - WIDTH + lane
    last_columns = load(results, 2)
    # The best finished family, before this row and before each of the two rows above.
    done = done_1 = done_2 = tally = tally_1 = tally_2 = spread(0.0)
    first_1 = first_2 = _NEVER
    low_1, high_1, low_2, high_2 = width, -3, width, -3
    for row in range(frames):
        here, above = 2 * (row & 1), 2 - 2 * (row & 1)
        first = columns[start, row]
        bound = first + gains[width - 1, row]  # on what a path through the first two columns can add
        if width > 1:
            bound = max(bound, max(first_1, first_2, 0.0) + columns[start + 1, row] + gains[width - 2, row])
        low, high = min(low_1 + 1, low_2), min(max(high_1 + 2, high_2 + 1), width - 1)

        if high >= 2:  # downwards, as this row overwrites the one two above
            skipping, skipping_count = load(table, 4 * high - 4 + above), load(table, 4 * high - 3 + above)
            for column in range(high, max(low, 2) - 1, -1):
                at, score, count = 4 * column, skipping, skipping_count
                skipping, skipping_count = load(table, at - 8 + above), load(table, at - 7 + above)
                score, count = _better(
                    score, count, load(table, at - 4 + here), load(table, at - 3 + here) + _ROW
                )
                score, count = _better(score, count, skipping, skipping_count)
                store(table, at + here, score + matrix[row, np.uintp(start + column)])
                store(table, at + here + 1, count + _STEP)

        if bound > -_SLACK or low < 2:
            low, high = 0, max(high, min(1, width - 1))
            store(table, here, done + first)
            store(table, here + 1, tally + _STEP)
            # The reference scores the second column by all three steps, but backtracks from it by two, and
            # in the first three rows by one.
            diagonal, steep = done_1 + first_1, done_2 + first_2
            score, count = _better(diagonal, tally_1, steep, tally_2 + _ROW)
            score = if_above(done_1, score, done_1, score) if row else never
            store(table, 4 + here, score + columns[min(start + 1, frames - 1), row])
            store(table, 5 + here, (count if row > 2 else tally_1) + 2 * _STEP)

        least = done + -_SLACK  # trim the window to the cells that can still end above this
        while low <= high and not any_above(
            load(table, 4 * high + here) + gains[width - 1 - high, row], least
        ):
            store(table, 4 * high + here, never)
            high -= 1
        while low < high and not any_above(load(table, 4 * low + here) + gains[width - 1 - low, row], least):
            store(table, 4 * low + here, never)
            low += 1
        if low > high:
            low, high = width, -3

        done_1, done_2, tally_1, tally_2, first_1, first_2 = done, done_1, tally, tally_1, first, first_1
        low_1, high_1, low_2, high_2 = low, high, low_1, high_1
        if high >= width - WIDTH:  # paths end here, each lane's in its own last column
            score = count = never
            for column in range(max(low, width - WIDTH), high + 1):
                score = if_above(column, last_columns, score, load(table, 4 * column + here))
                count = if_above(column, last_columns, count, load(table, 4 * column + here + 1))
            score = if_above(last_columns, high, never, score)
            if row < frames - 1:
                done, tally = _better(done, tally, score, count)
            else:
                done, tally = _better(score, count, done, tally)
    store(results, 0, done)
    store(results, 1, tally)
