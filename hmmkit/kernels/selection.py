"""Gaussian selection: a state's whole mixture is scored only in the blocks where the state may win.

Each state has a sketch, the one Gaussian with its mixture's mean and variance. A mixture's tails are heavier than
that Gaussian's, so states are ranked by a Student's t density of the same centre and scale. Those that never come
near the best keep the Gaussian's score, so no path is lost.
"""

from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.kernels.elementary import log
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, score_gaussians
from hmmkit.kernels.jit import helper
from hmmkit.kernels.simd import any_greater, fma, lanes, load, maximum, splat, store

_FREEDOM = 10.0  # of the t density; from 5 to 20 rank music's states about as well


class Selection(NamedTuple):
    sketches: Packed  # about the same centre as the mixtures
    margin: float
    promise: Floats  # (states, BLOCK): workspace for the t densities


@helper
def sketch_unlikely(selection: Selection, block: Block) -> None:
    """Give each state its sketch's scores, and leave them as final unless it comes within the margin of the best."""
    sketches, promise, states = selection.sketches, selection.promise, len(block.ready)
    power = (_FREEDOM + len(block.tile)) / 2
    for state in range(states):
        block.ready[state] = True
    for lane in range(0, BLOCK, lanes(promise)):
        score_gaussians(sketches, block.tile, 0, states, block.scores, lane)
        best = splat(promise, -np.inf)
        for state in range(states):
            peak = sketches.constants[state]
            distance = peak - load(block.scores, state * BLOCK + lane)
            density = fma(log(fma(distance, 2 / _FREEDOM, 1.0)), -power, peak)
            store(promise, state * BLOCK + lane, density)
            best = maximum(density, best)
        floor = best - selection.margin
        for state in range(states):
            block.ready[state] &= not any_greater(load(promise, state * BLOCK + lane), floor)
