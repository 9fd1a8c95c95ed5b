"""Forward and backward passes over a matrix of log-likelihoods, with the speed of scaling and the range of logs.

The forward pass multiplies plain probabilities. Underflow costs each product under 1e-300, so a prediction above
SAFE is right to the last place. One below it is worked out again from logs, and stored as its log: the sign tells
the two apart. The backward pass shares each state's posterior among the arcs into it. It needs no scores and no
scaling, since a posterior that underflows does not matter.

A sweep covers some consecutive frames. `ends` says where its sequences end; the last may end beyond it.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.elementary import exp
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import (
    Vector,
    any_greater,
    lanes,
    largest,
    load,
    load_some,
    maximum,
    splat,
    store,
    store_some,
    where_greater,
)
from hmmkit.kernels.tiles import Tiles, times_first_strip, times_strip

SAFE = 1e-200
_RESCALE_BELOW = 1e-20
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
def _shift_short_rows(scores: Floats, states: int, shifts: Floats, shifted: Floats) -> None:
    """With a constant for `states`, LLVM vectorises this across frames."""
    for frame in range(len(shifts)):
        top = _LOWEST_SHIFT
        for state in range(states):
            score = scores.flat[frame * states + state]
            top = score if score > top else top
        shifts[frame] = top
    for frame in range(len(shifts)):
        for state in range(states):
            shifted.flat[frame * states + state] = scores.flat[frame * states + state] - shifts[frame]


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


@helper
def _scale_scores(scores: Floats, shifts: Floats, likelihoods: Floats) -> None:
    """Likelihoods relative to each frame's best, whose log goes in `shifts`."""
    states, width = scores.shape[1], lanes(scores)
    if states == 2:
        _shift_short_rows(scores, 2, shifts, likelihoods)
    elif states == 3:
        _shift_short_rows(scores, 3, shifts, likelihoods)
    elif states == 4:
        _shift_short_rows(scores, 4, shifts, likelihoods)
    else:
        _shift_rows(scores, shifts, likelihoods)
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
            top, best = logs[source] + arcs.logs[arc], arc
    rest = 0.0
    for arc in range(first, end):
        below = logs[arcs.sources[arc]] + arcs.logs[arc] - top
        if arc != best and below > _NEGLIGIBLE_LOG:
            rest += math.exp(below)
    return top + math.log(1 + rest) if rest else top


@helper
def _weigh(sweep: Sweep, likelihoods: Floats, frame: int, at: int, prior: Vector, joint: Floats) -> Vector:
    states = likelihoods.shape[1]
    product = prior * load_some(likelihoods, frame * states + at, states - at, 0.0)
    store(joint, at, product)
    store_some(sweep.joint, frame * states + at, states - at, product)
    return product


@helper
def _predict(sweep: Sweep, frame: int, at: int, predicted: Vector, prior: Floats) -> Vector:
    states = sweep.scores.shape[1]
    store(prior, at, predicted)
    store_some(sweep.predicted, (frame + 1) * states + at, states - at, predicted)
    return predicted


@helper
def _rescale(matrix: Tiles, sweep: Sweep, frame: int, joint: Floats, prior: Floats) -> None:
    """Work out a frame again so that its likeliest state has 1."""
    states, top = sweep.scores.shape[1], -np.inf
    for state in range(states):
        joint[state] = _log_joint(sweep, frame, state)
        top = max(top, joint[state])
    if top > -np.inf:
        sweep.shifts[frame] += top
    for state in range(states):
        joint[state] = sweep.joint[frame, state] = _exp(joint[state] - top)
    for strip in range(len(matrix.offsets) - 1):
        _predict(sweep, frame, strip * lanes(joint), times_strip(joint, matrix, strip), prior)


@kernel
def forward(
    matrix: Tiles, arcs: Arcs, start: Floats, sweep: Sweep, likelihoods: Floats, ends: Ints, work: Floats, sums: Floats
) -> None:
    """Go on from sweep.predicted[0], adding each sequence's log-likelihood to `sums`.

    `likelihoods` is room in the shape of the scores, and `work` four rows of zeros.
    """
    _scale_scores(sweep.scores, sweep.shifts, likelihoods)
    (frames, states), width, strips = likelihoods.shape, lanes(work), len(matrix.offsets) - 1
    prior, joint, logs, floors = work[0], work[1], work[2], work[3]
    for state in range(states):
        floors[state] = SAFE
    first = 0
    for sequence in range(len(ends)):
        for state in range(states):
            if sequence:
                sweep.predicted[first, state] = start[state]
            stored = sweep.predicted[first, state]
            prior[state] = stored if stored > 0 else _exp(stored)
        head, shifts = load(prior, 0), 0.0  # the first strip stays in registers, which small models need
        for frame in range(first, min(ends[sequence], frames)):
            head = _weigh(sweep, likelihoods, frame, 0, head, joint)
            for strip in range(1, strips):
                _weigh(sweep, likelihoods, frame, strip * width, load(prior, strip * width), joint)
            head = _predict(sweep, frame, 0, times_first_strip(head, joint, matrix, states), prior)
            unsafe = any_greater(load(floors, 0), head)
            for strip in range(1, strips):
                predicted = _predict(sweep, frame, strip * width, times_strip(joint, matrix, strip), prior)
                unsafe |= any_greater(load(floors, strip * width), predicted)
            if unsafe:
                healthy = False
                for strip in range(strips):
                    healthy |= any_greater(load(joint, strip * width), _RESCALE_BELOW)
                if not healthy:
                    _rescale(matrix, sweep, frame, joint, prior)
                _forget(logs)
                for state in range(states):
                    if prior[state] < SAFE:
                        exact = sweep.predicted[frame + 1, state] = _log_inflow(arcs, sweep, frame, state, logs)
                        prior[state] = _exp(exact)
                head = load(prior, 0)
            shifts += sweep.shifts[np.uintp(frame)]
        first = ends[sequence]
        sums[sequence] += shifts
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
def _divide(sweep: Sweep, frame: int, at: int, later: Vector, ratio: Floats, ratios: Floats) -> tuple[Vector, bool]:
    """Posterior over prediction for the next frame, and whether any was left out, its prediction being a log."""
    states = ratios.shape[1]
    predicted = load_some(sweep.predicted, (frame + 1) * states + at, states - at, 1.0)
    quotient = later * maximum(1.0 / predicted, 0.0)
    store(ratio, at, quotient)
    store_some(ratios, frame * states + at, states - at, quotient)
    return quotient, any_greater(splat(ratio, 0.0), predicted)


@helper
def _smooth(sweep: Sweep, frame: int, at: int, onward: Vector, posterior: Floats, posteriors: Floats) -> Vector:
    states = posteriors.shape[1]
    smoothed = onward * load_some(sweep.joint, frame * states + at, states - at, 0.0)
    store(posterior, at, smoothed)
    store_some(posteriors, frame * states + at, states - at, smoothed)
    return smoothed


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
    (frames, states), width, strips = ratios.shape, lanes(work), len(reverse.offsets) - 1
    posterior, ratio, logs = work[0], work[1], work[2]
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
        head = load(posterior, 0)
        for frame in range(stop - 1, first - 1, -1):
            head, unsafe = _divide(sweep, frame, 0, head, ratio, ratios)
            for strip in range(1, strips):
                unsafe |= _divide(sweep, frame, strip * width, load(posterior, strip * width), ratio, ratios)[1]
            head = _smooth(sweep, frame, 0, times_first_strip(head, ratio, reverse, states), posterior, posteriors)
            for strip in range(1, strips):
                _smooth(sweep, frame, strip * width, times_strip(ratio, reverse, strip), posterior, posteriors)
            if unsafe:
                _forget(logs)
                for state in range(states):
                    mass = posteriors[frame + 1, state]
                    if mass > 0 and sweep.predicted[frame + 1, state] < 0:
                        _share_out(arcs, sweep, frame, state, mass, logs, posterior, uses)
                for state in range(states):
                    posteriors[frame, state] = posterior[state]
                head = load(posterior, 0)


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
