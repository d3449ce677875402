"""The draw of one token. It is compiled, since torch would take as long over it as a small model does."""

import numpy as np

from ritornello.notation.compiling import compiled

NOT_A_NUMBER = -1


@compiled(boundscheck=True, error_model="numpy", fastmath={"reassoc"})
def draw(scores: np.ndarray, allowed: np.ndarray, temperature: float, top_p: float, uniform: float) -> int:
    """One of the `allowed` ids, by where `uniform` falls among their probabilities."""
    count = len(allowed)
    weights = np.empty(count, np.float32)
    highest, total = -np.inf, 0.0
    for index in range(count):
        highest = max(highest, scores[allowed[index]])
    for index in range(count):
        weights[index] = np.exp(np.float32((scores[allowed[index]] - highest) / temperature))
        total += weights[index]
    if not total > 0:
        return NOT_A_NUMBER

    # Top-p drops the lightest weights, up to a share of the total. Bisect on the weights themselves, in a
    # scattered order, for the heaviest that goes.
    dropped, kept, mass = np.float32(0), np.float32(1), total
    for step in range(count if top_p < 1 else 0):
        pivot = weights[step * 7919 % count]
        if dropped < pivot < kept:
            light = np.float32(0)
            for index in range(count):
                light += weights[index] if weights[index] <= pivot else np.float32(0)
            if light <= (1 - top_p) * total:
                dropped, mass = pivot, total - float(light)
            else:
                kept = pivot

    left, chosen = uniform * mass, 0
    for index in range(count):
        if weights[index] > dropped:
            left, chosen = left - weights[index], index
            if left < 0:
                break
    return allowed[chosen]
