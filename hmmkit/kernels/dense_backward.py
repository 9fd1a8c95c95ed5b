"""The backward pass over a sweep, which shares each state's posterior among the arcs into it.

It needs no scores and no scaling, since a posterior that underflows does not matter.
"""

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.dense_few import EIGHT, FEW, FOUR, TWO, run_backward
from hmmkit.kernels.dense_logs import Arcs, Sweep, exp_or_zero, forget, log_inflow
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import any_greater, lanes, load, load_some, maximum, short_zeros, splat, store, store_some
from hmmkit.kernels.tiles import Tiles, times_strip


@helper
def _share_out(
    arcs: Arcs, sweep: Sweep, frame: int, target: int, mass: float, logs: Floats, posterior: Floats, uses: Floats
) -> None:
    """Share a target's posterior among the arcs into it, by logs."""
    inflow = log_inflow(arcs, sweep, frame, target, logs)
    total = 0.0  # which is not 1 if the logs are so large that rounding takes the fraction off the inflow
    for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
        total += exp_or_zero(logs[arcs.sources[arc]] + arcs.logs[arc] - inflow)
    for arc in range(arcs.offsets[target], arcs.offsets[target + 1]):
        share = mass / (total or 1.0) * exp_or_zero(logs[arcs.sources[arc]] + arcs.logs[arc] - inflow)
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
            forget(logs)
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
                forget(logs)
                for state in range(states):
                    mass = posteriors[frame + 1, state]
                    if mass > 0 and sweep.predicted[frame + 1, state] < 0:
                        _share_out(arcs, sweep, frame, state, mass, logs, posterior, uses)
                for state in range(states):
                    posteriors[frame, state] = posterior[state]
            frame -= 1
