"""The ordinary frames of a chain of two to eight states, in vectors no longer than they need be.

A frame of such a chain is so little work that a trip through memory, or an idle register, would double it.
`zero` is a vector of 2, 4 or 8 lanes, and `values` the chain's one strip, which has that many rows.
"""

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.kernels.jit import helper
from hmmkit.kernels.simd import (
    Vector,
    any_greater,
    fma,
    lane,
    lanes,
    largest,
    load_some,
    maximum,
    splat,
    store,
    store_some,
    where_greater,
)
from hmmkit.kernels.tiles import LANES

FEW = min(LANES, 8)
TWO, FOUR, EIGHT = (0.0,) * 2, (0.0,) * 4, (0.0,) * 8

Choice = tuple[Vector, Vector]  # for each of some states: a score with which it is reached, and from where


@helper
def _states(zero: Vector, rows: Floats) -> int:
    return 2 if lanes(zero) == 2 else rows.shape[1]  # a constant needs no mask


@helper
def shift_rows(zero: Vector, lowest: float, scores: Floats, shifts: Floats, shifted: Floats) -> None:
    states = _states(zero, scores)
    for frame in range(len(scores)):
        row = load_some(scores, frame * states, states, splat(zero, -np.inf))
        top = shifts[frame] = largest(maximum(row, lowest))
        store_some(shifted, frame * states, states, row - top)


@helper
def _two_rows(vector: Vector, values: Floats, row: int) -> Vector:
    first = load_some(values, row * LANES, LANES, vector)
    return fma(first, lane(vector, row), load_some(values, (row + 1) * LANES, LANES, vector) * lane(vector, row + 1))


@helper
def _times(vector: Vector, values: Floats) -> Vector:
    product = _two_rows(vector, values, 0)
    if lanes(vector) > 2:
        product = product + _two_rows(vector, values, 2)
    if lanes(vector) > 4:
        product = product + (_two_rows(vector, values, 4) + _two_rows(vector, values, 6))
    return product


@helper
def run_forward(
    zero: Vector, values: Floats, arrays: tuple[Floats, Floats, Floats], frame: int, stop: int, work: Floats
) -> int:
    """Take frames up to `stop`, or to one whose prediction falls below the floors. Returns the first not taken."""
    likelihoods, joint, predicted = arrays
    states = _states(zero, joint)
    prior, floors = load_some(work[0], 0, states, zero), load_some(work[3], 0, states, zero)
    while frame < stop:
        product = prior * load_some(likelihoods, frame * states, states, zero)
        following = _times(product, values)
        if any_greater(floors, following):
            break
        store_some(joint, frame * states, states, product)
        prior, frame = following, frame + 1
        store_some(predicted, frame * states, states, prior)
    store(work, 0, prior)
    return frame


@helper
def run_backward(
    zero: Vector, values: Floats, arrays: tuple[Floats, Floats, Floats, Floats], frame: int, first: int, work: Floats
) -> int:
    """Take frames down to `first`, or to one whose prediction holds a log. Returns the first not taken."""
    joint, predicted, ratios, posteriors = arrays
    states = _states(zero, joint)
    posterior = load_some(work, 0, states, zero)
    while frame >= first:
        prediction = load_some(predicted, (frame + 1) * states, states, splat(zero, 1.0))
        if any_greater(zero, prediction):
            break
        ratio = posterior * (1.0 / prediction)
        posterior = _times(ratio, values) * load_some(joint, frame * states, states, zero)
        store_some(ratios, frame * states, states, ratio)
        store_some(posteriors, frame * states, states, posterior)
        frame -= 1
    store(work, 0, posterior)
    return frame


@helper
def better(earlier: Choice, later: Choice) -> Choice:
    return maximum(earlier[0], later[0]), where_greater(earlier[0], later[0], earlier[1], later[1])


@helper
def _of_two(best: Vector, logs: Floats, row: int) -> Choice:
    a = load_some(logs, row * LANES, LANES, best) + lane(best, row)
    b = load_some(logs, (row + 1) * LANES, LANES, best) + lane(best, row + 1)
    return maximum(a, b), where_greater(a, b, row, row + 1)


@helper
def run_best(zero: Vector, logs: Floats, scores: Floats, first: int, stop: int, work: Floats, pointers: Floats) -> None:
    """Viterbi's recursion, as in dense_paths.advance."""
    states = _states(zero, scores)
    reached, best = load_some(work, 0, states, zero), zero
    for frame in range(first, stop):
        best = reached + load_some(scores, frame * states, states, zero)
        choice = _of_two(best, logs, 0)
        if lanes(zero) > 2:
            choice = better(choice, _of_two(best, logs, 2))
        if lanes(zero) > 4:
            choice = better(choice, better(_of_two(best, logs, 4), _of_two(best, logs, 6)))
        reached = choice[0]
        store_some(pointers, frame * states, states, choice[1])
    store(work[0], 0, reached)
    store(work[1], 0, best)
