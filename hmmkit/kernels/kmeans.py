"""k-means, with the points across the vector lanes.

`columns` is the points transposed. Its rows, and each vector with an entry a point, are padded to whole vectors.
"""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.kernels.dense_draws import pick
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, fma, lanes, load, splat, store, total, where_greater


@helper
def _distances(columns: Floats, at: int, centre: Floats) -> Vector:
    sums = other = splat(columns, 0.0)  # two sums in turn, so that neither waits
    for column in range(len(columns)):
        away = load(columns, column * columns.shape[1] + at) - centre[column]
        sums, other = other, fma(away, away, sums)
    return sums + other


@kernel
def choose_seeds(points: Floats, columns: Floats, draws: Floats, nearest: Floats, reach: Floats, seeds: Floats) -> None:
    """Greedy k-means++: of the points that a row of uniform `draws` picks, the best is the next seed.

    `nearest` (3, padded) starts with 1 for each point in its first row. The other two, and `reach`, are scratch.
    """
    for seed in range(len(seeds)):
        sum_so_far, least = 0.0, np.inf
        for point in range(len(points)):
            sum_so_far = reach[point] = sum_so_far + nearest[0, point]
            if not seed:
                nearest[0, point] = np.inf
        for trial in range(draws.shape[1] if seed else 1):
            candidate, costs = points[pick(reach, draws[seed, trial])], splat(columns, 0.0)
            for at in range(0, columns.shape[1], lanes(columns)):
                old, new = load(nearest, at), _distances(columns, at, candidate)
                store(nearest[1], at, where_greater(old, new, new, old))
                costs = costs + load(nearest[1], at)
            if total(costs) < least:
                least = total(costs)
                for column in range(len(candidate)):
                    seeds[seed, column] = candidate[column]
                for at in range(0, columns.shape[1], lanes(columns)):
                    store(nearest[2], at, load(nearest[1], at))
        for at in range(0, columns.shape[1], lanes(columns)):
            store(nearest, at, load(nearest[2], at))


@kernel
def lloyd_step(points: Floats, columns: Floats, centres: Floats, found: Floats, sums: Floats) -> None:
    """Give each point its nearest centre in found[0] and its squared distance in found[1], then move the centres.

    `sums` (centres, width + 1) starts as zeros.
    """
    for at in range(0, columns.shape[1], lanes(columns)):
        names, least = splat(columns, 0.0), splat(columns, np.inf)
        for centre in range(len(centres)):
            new = _distances(columns, at, centres[centre])
            names, least = where_greater(least, new, centre, names), where_greater(least, new, new, least)
        store(found[0], at, names)
        store(found[1], at, least)
    for point in range(len(points)):
        row = sums[int(found[0, point])]
        for column in range(len(columns)):
            row[column] += points[point, column]
        row[-1] += 1
    for centre in range(len(centres)):
        for column in range(len(columns) if sums[centre, -1] else 0):
            centres[centre, column] = sums[centre, column] / sums[centre, -1]
