"""The forward pass over a matrix of log-likelihoods, as dense_logs describes it."""

import math

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_few import EIGHT, FEW, FOUR, TWO, run_forward, shift_rows
from hmmkit.kernels.dense_logs import (
    LOWEST_LOG,
    LOWEST_SHIFT,
    SAFE,
    Arcs,
    Sweep,
    exp_or_zero,
    forget,
    log_inflow,
    log_joint,
)
from hmmkit.kernels.elementary import exp
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import (
    any_greater,
    lanes,
    largest,
    load,
    load_some,
    maximum,
    short_zeros,
    splat,
    store,
    store_some,
    total,
    where_greater,
)
from hmmkit.kernels.tiles import Tiles, both_times_strip, times_strip

_RESCALE_BELOW = 1e-20
_CACHED_VALUES = 4096  # a larger matrix is read more slowly than it is multiplied


@helper
def _shift_rows(scores: Floats, shifts: Floats, shifted: Floats) -> None:
    states, width = scores.shape[1], lanes(scores)
    for frame in range(len(scores)):
        row = frame * states
        head = load_some(scores, row, states, -np.inf)
        tops = maximum(head, LOWEST_SHIFT)
        for at in range(width, states, width):
            tops = maximum(load_some(scores, row + at, states - at, -np.inf), tops)
        top = shifts[frame] = largest(tops)
        store_some(shifted, row, states, head - top)
        for at in range(width, states, width):
            store_some(shifted, row + at, states - at, load_some(scores, row + at, states - at, 0.0) - top)


@kernel
def scale_scores(scores: Floats, shifts: Floats, likelihoods: Floats) -> None:
    """Likelihoods relative to each frame's best, whose log goes in `shifts`."""
    states, width = scores.shape[1], lanes(scores)
    if not 2 <= states <= FEW:
        _shift_rows(scores, shifts, likelihoods)
    elif states == 2:
        shift_rows(short_zeros(TWO), LOWEST_SHIFT, scores, shifts, likelihoods)
    elif states <= 4:
        shift_rows(short_zeros(FOUR), LOWEST_SHIFT, scores, shifts, likelihoods)
    else:
        shift_rows(short_zeros(EIGHT), LOWEST_SHIFT, scores, shifts, likelihoods)
    for at in range(0, scores.size, width):
        logs = load_some(likelihoods, at, scores.size - at, 0.0)
        store_some(likelihoods, at, scores.size - at, where_greater(logs, LOWEST_LOG, exp(logs), 0.0))


@helper
def _predict(matrix: Tiles, sweep: Sweep, frame: int, work: Floats) -> bool:
    """From the joint probabilities in work[1] to the next frame's prior in work[0]. Returns whether any is unsafe."""
    states, unsafe = sweep.scores.shape[1], False
    for strip in range(len(matrix.offsets) - 1):
        at, predicted = strip * lanes(work), times_strip(work[1], matrix, strip)
        store(work[0], at, predicted)
        store_some(sweep.predicted, (frame + 1) * states + at, states - at, predicted)
        unsafe |= any_greater(load(work[3], at), predicted)
    return unsafe


@helper
def _rescale(sweep: Sweep, frame: int, joint: Floats) -> None:
    """Work out a frame again so that its likeliest state has 1."""
    states, top = sweep.scores.shape[1], -np.inf
    for state in range(states):
        joint[state] = log_joint(sweep, frame, state)
        top = max(top, joint[state])
    if top > -np.inf:
        sweep.shifts[frame] += top
    for state in range(states):
        joint[state] = sweep.joint[frame, state] = exp_or_zero(joint[state] - top)


@helper
def _step(matrix: Tiles, arcs: Arcs, sweep: Sweep, likelihoods: Floats, frame: int, work: Floats) -> None:
    states, prior, joint, logs, healthy = likelihoods.shape[1], work[0], work[1], work[2], False
    for at in range(0, states, lanes(work)):
        product = load(prior, at) * load_some(likelihoods, frame * states + at, states - at, 0.0)
        store(joint, at, product)
        store_some(sweep.joint, frame * states + at, states - at, product)
        healthy |= any_greater(product, _RESCALE_BELOW)
    while _predict(matrix, sweep, frame, work):
        if healthy:
            forget(logs)
            for state in range(states):
                if prior[state] < SAFE:
                    exact = sweep.predicted[frame + 1, state] = log_inflow(arcs, sweep, frame, state, logs)
                    prior[state] = exp_or_zero(exact)
            break
        _rescale(sweep, frame, joint)
        healthy = True


@helper
def _weigh(sweep: Sweep, likelihoods: Floats, frame: int, joint: Floats) -> float:
    """A frame's joint probabilities over the largest, which it returns."""
    states, row, tops = likelihoods.shape[1], frame * likelihoods.shape[1], splat(joint, 0.0)
    for at in range(0, states, lanes(joint)):
        prior = maximum(load_some(sweep.predicted, row + at, states - at, 0.0), 0.0)
        store(joint, at, prior * load_some(likelihoods, row + at, states - at, 0.0))
        tops = maximum(load(joint, at), tops)
    top = largest(tops)
    for at in range(0, states, lanes(joint)):
        store(joint, at, load(joint, at) * (1 / max(top, _RESCALE_BELOW)))
        store_some(sweep.joint, row + at, states - at, load(joint, at))
    return top


@helper
def _run_pair(matrix: Tiles, sweep: Sweep, likelihoods: Floats, one: int, other: int, most: int, work: Floats) -> int:
    """Take two sequences in step from their first frames, while both are safe. Returns how many frames that was."""
    states = likelihoods.shape[1]
    for step in range(most):
        a, b = one + step, other + step
        top_a, top_b = _weigh(sweep, likelihoods, a, work[1]), _weigh(sweep, likelihoods, b, work[2])
        unsafe = min(top_a, top_b) < _RESCALE_BELOW
        for strip in range(len(matrix.offsets) - 1):
            at, (after_a, after_b) = strip * lanes(work), both_times_strip(work[1], work[2], matrix, strip)
            store_some(sweep.predicted, (a + 1) * states + at, states - at, after_a)
            store_some(sweep.predicted, (b + 1) * states + at, states - at, after_b)
            unsafe |= any_greater(load(work[3], at), after_a) | any_greater(load(work[3], at), after_b)
        if unsafe:
            return step
        sweep.shifts[a] += math.log(top_a)
        sweep.shifts[b] += math.log(top_b)
    return most


@kernel
def forward(
    matrix: Tiles, arcs: Arcs, start: Floats, sweep: Sweep, likelihoods: Floats, ends: Ints, work: Floats, sums: Floats
) -> None:
    """Go on from sweep.predicted[0], adding each sequence's log-likelihood to `sums`.

    `likelihoods` and sweep.shifts are from scale_scores. `work` is four rows of zeros, for the prior, the joint,
    its logs and the floors of what is safe.
    """
    (frames, states), prior, logs, floors = likelihoods.shape, work[0], work[2], work[3]
    arrays, first, done = (likelihoods, sweep.joint, sweep.predicted), 0, 0
    for state in range(states):
        floors[state] = SAFE
    for sequence in range(len(ends)):
        stop, paired = min(ends[sequence], frames), sequence % 2 == 0 and sequence + 1 < len(ends)
        for state in range(states):
            if sequence:
                sweep.predicted[first, state] = start[state]
            if paired:
                sweep.predicted[stop, state] = start[state]
        if paired and matrix.values.size > _CACHED_VALUES:
            shorter = min(stop - first, ends[sequence + 1] - stop)
            done = _run_pair(matrix, sweep, likelihoods, first, stop, shorter - 1, work)
        elif sequence % 2 == 0:
            done = 0
        frame = first + done
        for state in range(states):
            stored = sweep.predicted[frame, state]
            prior[state] = stored if stored > 0 else exp_or_zero(stored)
        while frame < stop:
            if states == 2:
                frame = run_forward(short_zeros(TWO), matrix.values, arrays, frame, stop, work)
            elif 2 < states <= 4:
                frame = run_forward(short_zeros(FOUR), matrix.values, arrays, frame, stop, work)
            elif 4 < states <= FEW:
                frame = run_forward(short_zeros(EIGHT), matrix.values, arrays, frame, stop, work)
            if frame < stop:
                _step(matrix, arcs, sweep, likelihoods, frame, work)
                frame += 1
        shifts = splat(work, 0.0)
        for frame in range(first, stop, lanes(work)):
            shifts = shifts + load_some(sweep.shifts, frame, stop - frame, 0.0)
        sums[sequence] += total(shifts)
        first = ends[sequence]
        if first <= frames:
            forget(logs)
            sums[sequence] += log_inflow(arcs, sweep, first - 1, states, logs)
