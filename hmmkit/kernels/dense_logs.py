"""What the passes over a matrix of log-likelihoods share, to have the speed of scaling and the range of logs.

The forward pass multiplies plain probabilities. Underflow costs each product under 1e-300, so a prediction above
SAFE is right to the last place. One below it is worked out again from logs, and stored as its log: the sign tells
the two apart.

A sweep covers some consecutive frames. `ends` says where its sequences end; a sole sequence may end beyond it.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.jit import helper
from hmmkit.kernels.simd import lanes, splat, store

SAFE = 1e-200
LOWEST_LOG = -700.0
LOWEST_SHIFT = -1e308  # finite, so that an impossible frame's scores stay minus infinity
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
def exp_or_zero(log: float) -> float:
    return math.exp(log) if log > LOWEST_LOG else 0.0


@helper
def log_joint(sweep: Sweep, frame: int, state: int) -> float:
    row, column = np.uintp(frame), np.uintp(state)
    predicted = sweep.predicted[row, column]
    return (math.log(predicted) if predicted > 0 else predicted) + (sweep.scores[row, column] - sweep.shifts[row])


@helper
def forget(logs: Floats) -> None:
    for at in range(0, len(logs), lanes(logs)):
        store(logs, at, splat(logs, np.nan))


@helper
def log_inflow(arcs: Arcs, sweep: Sweep, frame: int, target: int, logs: Floats) -> float:
    """The exact log of what reaches `target` from `frame`. Fills in the log joints that it needs and `logs` lacks."""
    first, end = np.uintp(arcs.offsets[target]), np.uintp(arcs.offsets[target + 1])
    top, best = -np.inf, first
    for arc in range(first, end):
        source = arcs.sources[arc]
        if math.isnan(logs[source]):
            logs[source] = log_joint(sweep, frame, source)
        if logs[source] + arcs.logs[arc] > top:
            top, best = logs[source] + arcs.logs[arc], np.uintp(arc)
    rest = 0.0
    for arc in range(first, end):
        below = logs[arcs.sources[arc]] + arcs.logs[arc] - top
        if arc != best and below > _NEGLIGIBLE_LOG:
            rest += math.exp(below)
    return top + math.log(1 + rest) if rest else top
