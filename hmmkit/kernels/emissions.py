"""Scores and sufficient statistics for the estimators' output distributions, in float64."""

import math

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.kernels.dense_few import EIGHT, FOUR, TWO
from hmmkit.kernels.elementary import log
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, load_block, mix_parts, score_components
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import (
    Vector,
    fma,
    lanes,
    load,
    load_some,
    short_zeros,
    splat,
    store,
    store_some,
    where_greater,
)
from hmmkit.kernels.tiles import add_four

LOG_ZERO = -1e290  # stands for log(0) where it is multiplied by a count that may be 0

Tables = tuple[Floats, Floats, Floats]  # scores, and the shifts and likelihoods that scale_scores makes of them


@helper
def _write_rows(columns: Floats, start: int, rows: Floats) -> None:
    """Transpose (width, BLOCK) into the rows from `start` on, with the longer loop inside."""
    count, width = min(BLOCK, len(rows) - start), rows.shape[1]
    if width < 32:
        for column in range(width):
            for lane in range(count):
                rows[np.uintp(start + lane), column] = columns[column, lane]
    else:
        for lane in range(count):
            for column in range(width):
                rows[np.uintp(start + lane), column] = columns[column, lane]


@helper
def _whitened_square(factor: Floats, tile: Floats, lane: int) -> Vector:
    """The squared length of factor @ (x, 1). It is lower triangular, under rows of zeros that make a multiple of 4."""
    width, square = len(tile), splat(tile, 0.0)
    for row in range(0, len(factor), 4):
        p, q, r, s = factor[row], factor[row + 1], factor[row + 2], factor[row + 3]
        a, b, c, d = splat(tile, p[width]), splat(tile, q[width]), splat(tile, r[width]), splat(tile, s[width])
        for column in range(row + 4 + width - len(factor)):
            x = load(tile, column * BLOCK + lane)
            a, b, c, d = fma(x, p[column], a), fma(x, q[column], b), fma(x, r[column], c), fma(x, s[column], d)
        square = square + (fma(a, a, b * b) + fma(c, c, d * d))
    return square


@helper
def _whiten(factor: Floats, tile: Floats) -> None:
    """Multiply the frames by such a factor, in place, and so from the last row up."""
    for lane in range(0, BLOCK, lanes(tile)):
        for row in range(len(tile) - 1, -1, -1):
            weights, sums, other = factor[len(factor) - len(tile) + row], splat(tile, 0.0), splat(tile, 0.0)
            for column in range(row + 1):
                sums, other = other, fma(load(tile, column * BLOCK + lane), weights[column], sums)
            store(tile, row * BLOCK + lane, sums + other)


@kernel
def score_mixtures(
    packed: Packed, factors: Floats, block: Block, frames: Floats, scores: Floats, split: Floats, shares: Floats
) -> None:
    """Fill scores (frames, states) for mixtures of one size, whose covariances are full if there are `factors`.

    If `split` (components, BLOCK) has rows, shares (frames, components) gets each component's share of its state.
    """
    size, each_has_a_factor = len(block.parts), len(factors) == len(packed.constants)
    for start in range(0, len(frames), BLOCK):
        load_block(packed, block, frames, start)
        if len(factors) and not each_has_a_factor:
            _whiten(factors[0], block.tile)
        for state in range(scores.shape[1]):
            for lane in range(0, BLOCK, lanes(scores)):
                if each_has_a_factor:
                    for part in range(size):
                        square = _whitened_square(factors[state * size + part], block.tile, lane)
                        store(block.parts, part * BLOCK + lane, packed.constants[state * size + part] - square)
                    best, total = mix_parts(block.parts, size, lane)
                else:
                    best, total = score_components(packed, block, state, lane)
                if size > 1:
                    best = best + log(total)
                store(block.scores, state * BLOCK + lane, best)
                if len(split):
                    scale = 1.0 / total
                    for part in range(size):
                        share = load(block.parts, part * BLOCK + lane) * scale
                        store(split, (state * size + part) * BLOCK + lane, where_greater(share, 1e-100, share, 0.0))
        _write_rows(block.scores, start, scores)
        if len(split):
            _write_rows(split, start, shares)


@kernel
def weigh_shares(posteriors: Floats, shares: Floats) -> None:
    """Multiply shares (n, size) by posteriors (n,)."""
    for row in range(len(shares)):
        for part in range(shares.shape[1]):
            shares[row, part] *= posteriors[row]


@helper
def _expand(frames: Floats, centre: Floats, rows: Floats) -> None:
    width, step, length = frames.shape[1], lanes(rows), rows.shape[1]
    if width == 1 and length == 3:  # the commonest case of all would leave the vectors nearly empty
        for frame in range(len(frames)):
            value = frames[frame, 0] - centre[0]
            rows[frame, 0], rows[frame, 1], rows[frame, 2] = 1.0, value, value * value
        return
    for frame in range(len(frames)):
        rows[frame, 0] = 1.0
        for at in range(0, width, step):
            x = load_some(frames, frame * width + at, width - at, 0.0) - load_some(centre, at, width - at, 0.0)
            store_some(rows, frame * length + 1 + at, width - at, x)
            if length == 1 + 2 * width:
                store_some(rows, frame * length + 1 + width + at, width - at, x * x)
    if length > 1 + 2 * width:
        for frame in range(len(frames)):
            to = frame * length + 1 + width
            for column in range(width):
                count, value = width - column, rows[frame, np.uintp(1 + column)]
                for at in range(0, count, step):
                    x = load_some(frames, frame * width + column + at, count - at, 0.0)
                    x = x - load_some(centre, column + at, count - at, 0.0)
                    store_some(rows, to + at, count - at, x * value)
                to += count


@kernel
def add_moments(weights: Floats, frames: Floats, centre: Floats, rows: Floats, moments: Floats) -> None:
    """For each column of weights, add a weighted sum over the frames to its row of `moments`, of whole vectors.

    The sum is of 1, then x = frame - centre, then as the length of the scratch `rows` allows x * x or the upper
    triangle of x x'.
    """
    last, padded = len(moments) - 1, moments.shape[1]
    for start in range(0, len(frames), len(rows)):
        some = weights[start : start + len(rows)]
        _expand(frames[start : start + len(rows)], centre, rows)
        for at in range(0, rows.shape[1], lanes(moments)):
            for i in range(0, last + 1, 4):
                j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                places = i * padded + at, j * padded + at, k * padded + at, m * padded + at
                add_four(some, rows, at, (i, j, k, m), places, moments)


@kernel
def tabulate_logs(values: Floats, of_zero: float, logs: Floats) -> None:
    """Write the logs of values (states, columns) into the first rows of `logs`, transposed."""
    for column in range(values.shape[1]):
        for state in range(len(values)):
            logs[column, state] = math.log(values[state, column]) if values[state, column] > 0 else of_zero


@helper
def _log_factorial(count: float, table: Floats) -> float:
    return table[np.uintp(count)] if count < len(table) else math.lgamma(count + 1)


@kernel
def score_counts(
    logs: Floats, constants: Floats, log_factorials: Floats, multinomial: bool, frames: Floats, scores: Floats
) -> None:
    """frames @ logs + constants, less the log factorial of each count, plus that of their sum if `multinomial`."""
    width, states = logs.shape
    for frame in range(len(frames)):
        trials = common = 0.0
        for column in range(width):
            trials += frames[frame, column]
            common -= _log_factorial(frames[frame, column], log_factorials)
        if multinomial:
            common += _log_factorial(trials, log_factorials)
        for at in range(0, states, lanes(scores)):
            sums = load_some(constants, at, states - at, 0.0) + common
            for column in range(width):
                sums = fma(load_some(logs, column * states + at, states - at, 0.0), frames[frame, column], sums)
            store_some(scores, frame * states + at, states - at, where_greater(sums, LOG_ZERO / 2, sums, -np.inf))


@helper
def _row_of(symbol: float, table: Floats) -> int:
    """NaN has the last row."""
    return int(symbol if symbol == symbol else len(table) - 1)


@helper
def _copy_row(zero: Vector, count: int, table: Floats, source: int, rows: Floats, target: int) -> None:
    store_some(rows, target, count, load_some(table, source, count, zero))


@helper
def _copy_rows(zero: Vector, count: int, tables: Tables, symbols: Floats, rows: Tables) -> None:
    scaled = len(rows[1]) > 0
    for frame in range(len(symbols)):
        row = _row_of(symbols[frame, 0], tables[0])
        _copy_row(zero, count, tables[0], row * count, rows[0], frame * count)
        if scaled:
            rows[1][frame] = tables[1][np.uintp(row)]
            _copy_row(zero, count, tables[2], row * count, rows[2], frame * count)


@kernel
def look_up(tables: Tables, symbols: Floats, rows: Tables) -> None:
    """Copy each symbol's scores, and if there are rows for them its shift and its likelihoods too."""
    count, zero = tables[0].shape[1], splat(symbols, 0.0)
    if count == 2:
        _copy_rows(short_zeros(TWO), 2, tables, symbols, rows)
    elif count <= 4:
        _copy_rows(short_zeros(FOUR), count, tables, symbols, rows)
    elif count <= 8:
        _copy_rows(short_zeros(EIGHT), count, tables, symbols, rows)
    else:
        for frame in range(len(symbols)):
            row = _row_of(symbols[frame, 0], tables[0])
            for at in range(0, count, lanes(zero)):
                _copy_row(zero, count - at, tables[0], row * count + at, rows[0], frame * count + at)
            if len(rows[1]):
                rows[1][frame] = tables[1][np.uintp(row)]
                for at in range(0, count, lanes(zero)):
                    _copy_row(zero, count - at, tables[2], row * count + at, rows[2], frame * count + at)


@kernel
def count_symbols(symbols: Floats, posteriors: Floats, counts: Floats) -> None:
    """Add each frame's posteriors to its symbol's row of counts, whose length is a whole number of vectors."""
    states = posteriors.shape[1]
    for frame in range(len(symbols)):
        row = _row_of(symbols[frame, 0], counts) * counts.shape[1]
        for at in range(0, states, lanes(counts)):
            weights = load_some(posteriors, frame * states + at, states - at, 0.0)
            store(counts, row + at, load(counts, row + at) + weights)
