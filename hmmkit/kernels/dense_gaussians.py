"""The estimators' Gaussians: their update, in place, and the layout of their full covariances for scoring.

`covars` is (groups, rows, columns), and each group serves an equal run of the Gaussians. It is a matrix, or one row
of variances, or one variance for all columns. A row of `moments` is as emissions.add_moments makes it.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats
from hmmkit.kernels.dense_update import NEGLIGIBLE, prior_at
from hmmkit.kernels.gaussians import Packed
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import fma, lanes, load_some, store_some

_RELATIVE_FLOOR = 1e-9  # of a column's variance over all the data


class Rule(NamedTuple):
    """A mean is drawn to `target` by `weight` frames. A covariance's sum gains `scatter`, and its count `frames`."""

    target: Floats
    weight: Floats
    scatter: Floats
    frames: Floats
    lowest: float  # variance
    moves_means: bool
    moves_covars: bool
    about_old_means: bool


@helper
def _find_floors(moments: Floats, full: bool, lowest: float, floors: Floats) -> float:
    """A constant column counts as having variance 1, so that floors stay positive. Returns the number of frames."""
    width, frames, square_at = len(floors), 0.0, 1 + len(floors)
    for gaussian in range(len(moments)):
        frames += moments[gaussian, 0]
    for column in range(width):
        mean = square = 0.0
        for gaussian in range(len(moments)):
            mean, square = mean + moments[gaussian, 1 + column], square + moments[gaussian, square_at]
        variance = square / frames - (mean / frames) ** 2
        floors[column] = max(_RELATIVE_FLOOR * (variance if variance > 1e-12 * square / frames else 1.0), lowest)
        square_at += width - column if full else 1
    return frames


@helper
def _add_scatter(row: Floats, around: Floats, pulled: Floats, weight: float, scatter: Floats) -> None:
    """Add a Gaussian's squared distances from `around`, and those of its mean from the target, to an upper triangle."""
    (rows, columns), width, at = scatter.shape, len(around), 1 + len(around)
    for i in range(width):
        for j in range(i, width if rows > 1 else i + 1):
            cross = around[i] * (row[1 + j] - around[j] * row[0]) + around[j] * row[1 + i]
            scatter[min(i, rows - 1), min(j, columns - 1)] += row[at] - cross + weight * pulled[i] * pulled[j]
            at += 1


@kernel
def update_gaussians(
    moments: Floats, centre: Floats, rule: Rule, means: Floats, covars: Floats, work: Floats, moved: Bools
) -> None:
    """Update what has been visited, and say in `moved` which covariances those are. `work` is (3 + rows, width).

    Its first row is left holding each column's floor, which has been applied unless the covariances are matrices.
    """
    (groups, rows, columns), width, size = covars.shape, len(centre), len(means) // len(covars)
    floors, around, pulled, scatter = work[0], work[1], work[2], work[3:, :columns]
    least, lowest = NEGLIGIBLE * _find_floors(moments, rows > 1, rule.lowest, floors), np.inf
    for column in range(width):
        lowest = min(lowest, floors[column])
    for group in range(groups):
        count = 0.0
        for i in range(rows):
            for j in range(columns):
                scatter[i, j] = 0.0
        for gaussian in range(group * size, (group + 1) * size):
            row, weight = moments[gaussian], prior_at(rule.weight, gaussian)
            for column in range(width):
                old = new = means[gaussian, column] - centre[column]
                target = prior_at(rule.target, gaussian * width + column) - centre[column]
                if rule.moves_means and row[0] > least:
                    new = (row[1 + column] + weight * target) / (row[0] + weight)
                    means[gaussian, column] = new + centre[column]
                around[column], pulled[column] = old if rule.about_old_means else new, new - target
            _add_scatter(row, around, pulled, weight, scatter)
            count += row[0] * (width // columns)
        moved[group] = False
        for i in range(rows if rule.moves_covars and count > least else 0):
            for j in range(columns):
                at = (group * rows + i) * columns + j
                frames = count + prior_at(rule.frames, at)
                if frames > 0:
                    value = (scatter[min(i, j), max(i, j)] + prior_at(rule.scatter, at)) / frames
                    covars[group, i, j] = value if rows > 1 else max(value, floors[j] if columns > 1 else lowest)
                    moved[group] = True


@helper
def _subtract(row: Floats, other: Floats, factor: float, first: int, end: int) -> None:
    for at in range(first, end, lanes(row)):
        store_some(
            row, at, end - at, fma(load_some(other, at, end - at, 0.0), -factor, load_some(row, at, end - at, 0.0))
        )


@kernel
def invert_roots(covars: Floats, floors: Floats, roots: Floats) -> bool:
    """The inverse of the Cholesky factor of each matrix less diag(floors), if all are symmetric and positive definite.

    Elimination turns a row's upper part into the factor's and builds the inverse in its lower part.
    """
    width = covars.shape[1]
    for group in range(len(covars)):
        matrix, root = covars[group], roots[group]
        for i in range(width):
            for j in range(i, width):
                root[i, j] = matrix[i, j]
                if abs(matrix[i, j] - matrix[j, i]) > 1e-6 * math.sqrt(matrix[i, i]) * math.sqrt(matrix[j, j]):
                    return False
            root[i, i] -= floors[i]
        for k in range(width):
            if not root[k, k] > 0:
                return False
            for i in range(k + 1, width):
                factor = root[k, i] / root[k, k]
                _subtract(root[i], root[k], factor, 0, k)
                _subtract(root[i], root[k], factor, i, width)
                root[i, k], root[k, i] = -factor, 0.0
            scale, root[k, k] = 1 / math.sqrt(root[k, k]), 1.0
            for j in range(k + 1):
                root[k, j] *= scale
    return True


@kernel
def pack_factors(means: Floats, roots: Floats, packed: Packed, factors: Floats) -> None:
    """Lay out the inverse roots for emissions.score_mixtures, and allow for the correlations in the constants.

    A sole factor for many Gaussians has no shift. It whitens the frames, for which the terms are then made.
    """
    (count, width), shared = means.shape, len(factors) < len(means)
    for gaussian in range(count):
        root, terms = roots[gaussian // (count // len(roots))], packed.terms[gaussian]
        for i in range(width):
            row, shift = factors[0 if shared else gaussian, factors.shape[1] - width + i], 0.0
            for j in range(i + 1):
                row[j] = root[i, j] * math.sqrt(0.5)
                shift -= row[j] * (means[gaussian, j] - packed.centre[j])
            packed.constants[gaussian] += math.log(row[i] / terms[i, 0])
            if shared:
                terms[i, 0], terms[i, 1] = 1.0, shift
            else:
                row[width] = shift
