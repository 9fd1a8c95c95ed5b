"""Forward and backward passes over a matrix of log-likelihoods, with the speed of scaling and the range of logs.

The forward pass multiplies plain probabilities. Underflow costs each product under 1e-300, so a prediction above
SAFE is right to the last place. One below it is worked out again from logs, and stored as its log: the sign tells
the two apart. The backward pass shares each state's posterior among the arcs into it. It needs no scores and no
scaling, since a posterior that underflows does not matter.

A sweep covers some consecutive frames. `ends` says where its sequences end; a sole sequence may end beyond it.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_few import EIGHT, FEW, FOUR, TWO, run_backward, run_forward, shift_rows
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

SAFE = 1e-200
_RESCALE_BELOW = 1e-20
_CACHED_VALUES = 4096  # a larger matrix is read more slowly than it is multiplied
_LOWEST_LOG = -700.0
_LOWEST_SHIFT = -1e308  # finite, so that an impossible frame's scores stay minus infinity
_NEGLIGIBLE_LOG = -40.0  # of a term beside the largest in a sum


class Arcs(NamedTuple):
    """The arcs into each state, and then those into the end of a sequence, which counts as one more state."""

    offsets: Ints
    sources: Ints
    logs: Floats


class Sweep(NamedTuple):
    scores: Floats  # (frames, states)
    shifts: Floats  # (frames,): the log of what each frame's probabilities were divided by
    predicted: Floats  # (frames + 1, states): given the earlier frames; a probability if positive, or else its log
    joint: Floats  # (frames, states): predicted times likelihood


@helper
def _shift_rows(scores: Floats, shifts: Floats, shifted: Floats) -> None:
    states, width = scores.shape[1], lanes(scores)
    for frame in range(len(scores)):
        row = frame * states
        head = load_some(scores, row, states, -np.inf)
        tops = maximum(head, _LOWEST_SHIFT)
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
        shift_rows(short_zeros(TWO), _LOWEST_SHIFT, scores, shifts, likelihoods)
    elif states <= 4:
        shift_rows(short_zeros(FOUR), _LOWEST_SHIFT, scores, shifts, likelihoods)
    else:
        shift_rows(short_zeros(EIGHT), _LOWEST_SHIFT, scores, shifts, likelihoods)
    for at in range(0, scores.size, width):
        logs = load_some(likelihoods, at, scores.size - at, 0.0)
        store_some(likelihoods, at, scores.size - at, where_greater(logs, _LOWEST_LOG, exp(logs), 0.0))


@helper
def _exp(log: float) -> float:
    return math.exp(log) if log > _LOWEST_LOG else 0.0


@helper
def _log_joint(sweep: Sweep, frame: int, state: int) -> float:
    row, column = np.uintp(frame), np.uintp(state)
    predicted = sweep.predicted[row, column]
    return (math.log(predicted) if predicted > 0 else predicted) + (sweep.scores[row, column] - sweep.shifts[row])


@helper
def _forget(logs: Floats) -> None:
    for at in range(0, len(logs), lanes(logs)):
        store(logs, at, splat(logs, np.nan))


@helper
def _log_inflow(arcs: Arcs, sweep: Sweep, frame: int, target: int, logs: Floats) -> float:
    """The exact log of what reaches `target` from `frame`. Fills in the log joints that it needs and `logs` lacks."""
    first, end = np.uintp(arcs.offsets[target]), np.uintp(arcs.offsets[target + 1])
    top, best = -np.inf, first
    for arc in range(first, end):
        source = arcs.sources[arc]
        if math.isnan(logs[source]):
            logs[source] = _log_joint(sweep, frame, source)
        if logs[source] + arcs.logs[arc] > top:
            top, best = logs[source] + arcs.logs[arc], np.uintp(arc)
    rest = 0.0
    for arc in range(first, end):
        below = logs[arcs.sources[arc]] + arcs.logs[arc] - top
        if arc != best and below > _NEGLIGIBLE_LOG:
            rest += math.exp(below)
    return top + math.log(1 + rest) if rest else top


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
        joint[state] = _log_joint(sweep, frame, state)
        top = max(top, joint[state])
    if top > -np.inf:
        sweep.shifts[frame] += top
    for state in range(states):
        joint[state] = sweep.joint[frame, state] = _exp(joint[state] - top)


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
            _forget(logs)
            for state in range(states):
                if prior[state] < SAFE:
                    exact = sweep.predicted[frame + 1, state] = _log_inflow(arcs, sweep, frame, state, logs)
                    prior[state] = _exp(exact)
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
            prior[state] = stored if stored > 0 else _exp(stored)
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
            _forget(logs)
            sums[sequence] += _log_inflow(arcs, sweep, first - 1, states, logs)


@helper
def _share_out(
    arcs: Arcs, sweep: Sweep, frame: int, target: int, mass: float, logs: Floats, posterior: Floats, uses: Floats
) -> None:
    """Share a target's posterior among the arcs into it, by logs."""
    inflow = _log_inflow(arcs, sweep, frame, target, logs)
    for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
        share = mass * _exp(logs[arcs.sources[arc]] + arcs.logs[arc] - inflow)
        posterior[arcs.sources[arc]] += share
        uses[arc] += share


@helper
def _step_back(reverse: Tiles, sweep: Sweep, frame: int, work: Floats, ratios: Floats, posteriors: Floats) -> bool:
    """Returns whether any state of the next frame was left out, its prediction being a log."""
    states, posterior, ratio, unsafe = ratios.shape[1], work[0], work[1], False
    for at in range(0, states, lanes(work)):
        predicted = load_some(sweep.predicted, (frame + 1) * states + at, states - at, 1.0)
        quotient = load(posterior, at) * maximum(1.0 / predicted, 0.0)
        store(ratio, at, quotient)
        store_some(ratios, frame * states + at, states - at, quotient)
        unsafe |= any_greater(splat(work, 0.0), predicted)
    for strip in range(len(reverse.offsets) - 1):
        at = strip * lanes(work)
        smoothed = times_strip(ratio, reverse, strip) * load_some(sweep.joint, frame * states + at, states - at, 0.0)
        store(posterior, at, smoothed)
        store_some(posteriors, frame * states + at, states - at, smoothed)
    return unsafe


@kernel
def backward(
    reverse: Tiles,
    arcs: Arcs,
    sweep: Sweep,
    ends: Ints,
    weights: Floats,
    work: Floats,
    posteriors: Floats,
    ratios: Floats,
    uses: Floats,
) -> None:
    """Fill posteriors (frames + 1, states), each sequence's summing to its weight, from the last row back.

    An arc's expected uses are its probability times its entry of sweep.joint.T @ ratios, plus what `uses` gains.
    """
    (frames, states), posterior, logs = ratios.shape, work[0], work[2]
    arrays = sweep.joint, sweep.predicted, ratios, posteriors
    for sequence in range(len(ends) - 1, -1, -1):
        first, stop = ends[sequence - 1] if sequence else 0, min(ends[sequence], frames)
        if ends[sequence] <= frames:
            stop -= 1
            for state in range(states):
                posterior[state] = ratios[stop, state] = 0.0
            _forget(logs)
            _share_out(arcs, sweep, stop, states, weights[sequence], logs, posterior, uses)
            for state in range(states):
                posteriors[stop, state] = posterior[state]
        for state in range(states):
            posterior[state] = posteriors[stop, state]
        frame = stop - 1
        while frame >= first:
            if states == 2:
                frame = run_backward(short_zeros(TWO), reverse.values, arrays, frame, first, work)
            elif 2 < states <= 4:
                frame = run_backward(short_zeros(FOUR), reverse.values, arrays, frame, first, work)
            elif 4 < states <= FEW:
                frame = run_backward(short_zeros(EIGHT), reverse.values, arrays, frame, first, work)
            if frame >= first and _step_back(reverse, sweep, frame, work, ratios, posteriors):
                _forget(logs)
                for state in range(states):
                    mass = posteriors[frame + 1, state]
                    if mass > 0 and sweep.predicted[frame + 1, state] < 0:
                        _share_out(arcs, sweep, frame, state, mass, logs, posterior, uses)
                for state in range(states):
                    posteriors[frame, state] = posterior[state]
            frame -= 1


@kernel
def draw_backward(
    arcs: Arcs, probabilities: Floats, sweep: Sweep, ends: Ints, uniforms: Floats, logs: Floats, paths: Ints
) -> None:
    """Draw paths (frames + 1, count) from the posterior, from the last row back."""
    frames, states = sweep.scores.shape
    for sequence in range(len(ends) - 1, -1, -1):
        for frame in range(min(ends[sequence], frames) - 1, ends[sequence - 1] - 1 if sequence else -1, -1):
            _forget(logs)
            for path in range(paths.shape[1]):
                target = states if frame + 1 == ends[sequence] else paths[frame + 1, path]
                plain = target < states and sweep.predicted[frame + 1, target] > 0
                inflow = sweep.predicted[frame + 1, target] if plain else _log_inflow(arcs, sweep, frame, target, logs)
                left = uniforms[frame, path] * (inflow if plain else 1.0)
                for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
                    source = arcs.sources[arc]
                    if plain:
                        share = sweep.joint[frame, source] * probabilities[arc]
                    else:
                        share = _exp(logs[source] + arcs.logs[arc] - inflow)
                    if share > 0:
                        paths[frame, path] = source
                        left -= share
                        if left < 0:
                            break


@kernel
def draw_forward(cumulative: Floats, durations: Ints, state: int, held: int, uniforms: Floats, path: Ints) -> None:
    """Draw a path from the prior. It starts in `state`, where it has already spent `held` frames."""
    for frame in range(len(path)):
        path[frame] = state
        held += 1
        if held >= durations[state]:
            following = 0
            while cumulative[state, following] <= uniforms[frame] * cumulative[state, -1]:
                following += 1
            if following != state:
                state, held = following, 0
