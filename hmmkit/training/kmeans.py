"""Clusters for EM to start from. scikit-learn's k-means takes longer than all of the EM on a small sample."""

import numpy as np

from hmmkit.arrays import Floats, Ints, aligned_zeros
from hmmkit.kernels.kmeans import choose_seeds, lloyd_step
from hmmkit.kernels.simd import lanes

_TRIALS = 8  # for each seed
_SETTLED = 1e-4  # of the cost, as a step's gain


def kmeans(points: Floats, count: int, rng: np.random.Generator, *, steps: int, tries: int = 1) -> Ints:
    """The cluster of each of some finite points (N, width). If too few of them differ, some clusters are empty.

    Each seed is the best of a few (Arthur and Vassilvitskii, 2007), and at most `steps` of Lloyd's follow.
    The closest of `tries` results is kept.
    """
    centred = points - points.mean(axis=0)
    rows = np.ascontiguousarray(centred / (abs(centred).max() or 1), np.float32)
    (size, width), step = rows.shape, lanes(rows)
    table = aligned_zeros((width + 3, -(-size // step) * step), np.float32)
    columns, work, results = table[:width], table[width:], []
    columns[:, :size] = rows.T
    for _ in range(tries):
        centres, cost = np.empty((count, width), np.float32), np.inf
        work[0, :size], work[0, size:] = 1, 0
        draws = np.vstack([np.full(_TRIALS, (rng.integers(size) + 0.5) / size), rng.random((count - 1, _TRIALS))])
        choose_seeds(rows, columns, draws, work, np.empty(size), centres)
        for _ in range(steps):
            lloyd_step(rows, columns, centres, work, np.zeros((count, width + 1)))
            previous, cost = cost, float(np.add.reduce(work[1, :size]))
            if previous - cost <= _SETTLED * cost:
                break
        results.append((cost, work[0, :size].astype(np.int64)))
    return min(results, key=lambda result: result[0])[1]
