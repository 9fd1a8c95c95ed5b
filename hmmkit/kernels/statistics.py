"""Adds weighted frames to the moments of the Gaussians that account for them."""

from typing import Any, NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.kernels.elementary import log
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, load_block, score_components
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import fma, lanes, load, store, total

ROW_MULTIPLE = 16  # rows of moments are padded to a whole number of float64 vectors on every processor

VISIT = np.dtype([("weight", "f8"), ("frame", "i4"), ("state", "i4")])


class Workspace(NamedTuple):
    rows: Floats  # (BLOCK, padded): 1, x and x * x for each frame
    picked: Ints  # as many as block.parts has entries
    states: Ints  # (states,): those visited in this block


@helper
def _fill_rows(rows: Floats, frames: Floats, start: int, centre: Floats) -> None:
    width = frames.shape[1]
    for lane in range(min(BLOCK, len(frames) - start)):
        frame, firsts, seconds = frames[start + lane], rows[lane, 1:], rows[lane, 1 + width :]
        rows[lane, 0] = 1.0
        for column in range(width):
            x = np.float64(frame[column]) - centre[column]
            firsts[column], seconds[column] = x, x * x


@helper
def _add_state(packed: Packed, block: Block, work: Workspace, state: int, negligible: float, moments: Floats) -> float:
    """Share out the weights in block.scores[state] among the state's components."""
    first, size = packed.offsets[state], packed.offsets[state + 1] - packed.offsets[state]
    parts, padded, log_likelihood = block.parts, moments.shape[1], 0.0
    for lane in range(0, BLOCK, lanes(parts)):
        best, sums = score_components(packed, block, state, lane)
        weights = load(block.scores, state * BLOCK + lane)
        log_likelihood += total(weights * (best + log(sums)))
        scale = weights / sums
        for part in range(size):
            store(parts, part * BLOCK + lane, load(parts, part * BLOCK + lane) * scale)

    low, high = 0, BLOCK
    while low < high and block.scores[state, low] == 0:
        low += 1
    while low < high and block.scores[state, high - 1] == 0:
        high -= 1
    count = 0  # one list for all the components, made with no branch, leaves the processor little to mispredict
    for part in range(size):
        for lane in range(low, high):
            work.picked[np.uintp(count)] = part * BLOCK + lane
            count += parts[part, np.uintp(lane)] > negligible
    for pick in range(count):
        part, lane = divmod(int(work.picked[pick]), BLOCK)
        share, row = parts[part, lane], np.intp(first + part) * padded
        for column in range(0, padded, lanes(moments)):
            store(
                moments, row + column, fma(load(work.rows, lane * padded + column), share, load(moments, row + column))
            )
    return log_likelihood


@kernel
def add_visits(
    packed: Packed,
    block: Block,
    frames: Floats,
    visits: Any,
    negligible: float,
    work: Workspace,
    moments: Floats,
) -> float:
    """Add visits, in order of frame either way, to `moments`. Returns their weighted log-likelihood."""
    index, log_likelihood = 0, 0.0
    while index < len(visits):
        start = visits[index]["frame"] - visits[index]["frame"] % BLOCK
        load_block(packed, block, frames, start)
        _fill_rows(work.rows, frames, start, packed.centre)
        visited = 0
        while index < len(visits) and start <= visits[index]["frame"] < start + BLOCK:
            state = visits[index]["state"]
            if not block.ready[state]:
                block.ready[state], work.states[visited] = True, state
                visited += 1
                for lane in range(BLOCK):
                    block.scores[state, lane] = 0.0
            block.scores[state, visits[index]["frame"] - start] += visits[index]["weight"]
            index += 1
        for state in work.states[:visited]:
            log_likelihood += _add_state(packed, block, work, state, negligible, moments)
    return log_likelihood
