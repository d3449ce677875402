"""Structureness the slow, plain way, as an oracle: full tables, backtracking, and one sum for each cell."""

import numpy as np
from scipy.ndimage import uniform_filter1d


def self_similarity(chroma):
    features = uniform_filter1d(chroma, 21, axis=1, mode="constant")[:, ::5]
    features = np.array(
        [f / np.hypot.reduce(f) if np.hypot.reduce(f) > 0.001 else [12**-0.5] * 12 for f in features.T]
    )
    size = len(features)
    best = np.zeros((size, size))
    for shift in range(12):
        plain = features @ np.roll(features, shift, axis=1).T
        for tempo in np.exp(np.linspace(np.log(0.5), np.log(2), 7)):
            wide = int(np.ceil(size / tempo))
            padded = np.pad(plain[:, _stretch(size, wide)], 16)
            for sign in (1, -1):
                total = sum(np.roll(padded, (sign * step, sign * step), axis=(0, 1)) for step in range(16))
                best = np.maximum(best, total[16:-16, 16:-16][:, _stretch(wide, size)] / 16)
    threshold = np.sort(best, axis=None)[round(0.75 * best.size)]
    matrix = np.where(best >= threshold - 1e-13, (best - threshold) / (best.max() - threshold), -2)
    np.fill_diagonal(matrix, 1)
    return matrix


def _stretch(old, new):
    return [max(round((at + 1) / new * old) - 1, 0) for at in range(new)]


def scape_plot(matrix):
    size = len(matrix)
    scape = np.zeros((size, size))
    for length in range(1, size + 1):
        for start in range(size - length + 1):
            scape[length - 1, start] = fitness(matrix[:, start : start + length].tolist())
    return scape


def fitness(strip):
    """Column 0 of the table is the gap between paths, and column j is the segment's column j - 1."""
    rows, length = len(strip), len(strip[0])
    table = {(-1, 0): 0.0}

    def score(cell):
        return table.get(cell, -np.inf)

    for n in range(rows):
        table[n, 0] = max(score((n - 1, 0)), score((n - 1, length)))
        table[n, 1] = table[n, 0] + strip[n][0]
        for j in range(2, length + 1) if n else ():
            table[n, j] = strip[n][j - 1] + max(map(score, [(n - 1, j - 1), (n - 2, j - 1), (n - 1, j - 2)]))

    n, j = max([(rows - 1, length), (rows - 1, 0)], key=score)
    total, cells, covered = table[n, j], 0, 0
    while n >= 0:
        if j == 0:
            n, j = max([(n - 1, 0), (n - 1, length)], key=score)
            continue
        end = n
        while j > 1:
            steps = [(n - 1, j - 1)] + [(n - 2, j - 1)] * (n > 2) + [(n - 1, j - 2)] * (j > 2)
            n, j = max(steps, key=score)
            cells += 1
        cells, covered, j = cells + 1, covered + end - n + 1, 0
    quality, coverage = (total - length) / cells, (covered - length) / rows
    return 2 * quality * coverage / (quality + coverage + 1e-16)
