"""The inner loops of estimating linear transforms."""

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.gaussians import Packed
from hmmkit.kernels.jit import helper, kernel


@kernel
def score_aligned(packed: Packed, frames: Floats, states: Ints, scores: Floats) -> None:
    """Fill the start of each row of scores (frames, most components) from that frame's own state."""
    for frame in range(len(frames)):
        first, x = packed.offsets[states[frame]], frames[frame]
        for component in range(first, packed.offsets[states[frame] + 1]):
            terms, score = packed.terms[component], packed.constants[component]
            for column in range(len(x)):
                z = (x[column] - packed.centre[column]) * terms[column, 0] + terms[column, 1]
                score -= z * z
            scores[frame, component - first] = score


@helper
def _add_scaled(total: Floats, row: Floats, scale: float) -> None:
    for column in range(len(total)):
        total[column] += scale * row[column]


@kernel
def improve_rows(
    transform: Floats, inverse: Floats, covariances: Floats, targets: Floats, count: float, sweeps: int, work: Floats
) -> None:
    """Maximise count * log|det| - sum((row - target) @ inv(covariance) @ (row - target)) / 2, a row at a time.

    `transform` and `targets` are (D, E) with E >= D, and `covariances` (D, E, E). `inverse` is that of the
    transform's first D columns, and is kept so by rank-one updates. `work` is (2, E).
    """
    size, direction, change = len(transform), work[0], work[1, : len(transform)]
    for step in range(sweeps * size):
        row = step % size
        work[:] = 0.0
        for column in range(size):
            _add_scaled(direction, covariances[row, column], inverse[column, row])
        square = linear = 0.0
        for column in range(size):
            square += inverse[column, row] * direction[column]
            linear += inverse[column, row] * targets[row, column]
        root = np.sqrt(linear * linear + 4 * square * count)
        scale = 2 * count / (linear + root if linear >= 0 else linear - root)
        for column in range(transform.shape[1]):
            value = targets[row, column] + scale * direction[column]
            if column < size:
                _add_scaled(change, inverse[column], value - transform[row, column])
            transform[row, column] = value
        for column in range(size):
            _add_scaled(inverse[column], change, -inverse[column, row] / (1 + change[row]))
