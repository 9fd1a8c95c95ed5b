"""Log-likelihoods of diagonal Gaussian mixtures, a block of frames at a time.

Frames lie across the vector lanes, so any one state can be scored alone at full speed. A dimension costs two
multiply-adds, z = x * scale + shift and sum += z * z. That is no more than the expanded form a * x * x + b * x,
and unlike it does not cancel when a mean is many deviations from zero.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints
from hmmkit.kernels.elementary import exp, log
from hmmkit.kernels.jit import helper, kernel
from hmmkit.kernels.simd import Vector, fma, lanes, load, maximum, prefetch, splat, store

BLOCK = 32  # frames; a whole number of vectors on every processor
_AHEAD = 16  # components; a large model comes from memory, in an order that the processor does not foresee


class Packed(NamedTuple):
    """Mixtures laid out for scoring. With no components, the frames are taken to be the scores themselves."""

    offsets: Ints  # (states + 1,) into the components
    terms: Floats  # (components, width, 2): scale and shift
    constants: Floats  # (components,): log weight and normaliser
    centre: Floats  # (width,): taken from every frame first


class Block(NamedTuple):
    """One thread's workspace for the current BLOCK frames."""

    tile: Floats  # (width, BLOCK): the frames, centred and transposed
    parts: Floats  # (most components in a state, BLOCK)
    scores: Floats  # (states, BLOCK)
    ready: Bools  # (states,): whose scores are known
    wanted: Bools = np.zeros(0, bool)  # (states,): all false between uses; only a search needs it


@kernel
def pack_gaussians(weights: Floats, means: Floats, covars: Floats, packed: Packed, keep_centre: bool) -> None:
    """Fill in `packed`. Rounding costs the narrowest Gaussians most, so the centre goes nearest to them.

    `covars` is (groups, rows, columns), and each group serves an equal run of the Gaussians. It is a matrix, of which
    only the diagonal counts, or one row of variances, or one variance for all columns.
    """
    (groups, rows, columns), (count, width), terms = covars.shape, means.shape, packed.terms
    for gaussian in range(count):
        group, constant = gaussian // (count // groups), np.log(weights[gaussian]) - width * math.log(math.pi) / 2
        for column in range(width):
            variance = np.float64(covars[group, min(column, rows - 1), min(column, columns - 1)])
            scale = math.sqrt(0.5) / math.sqrt(variance)
            terms[gaussian, column, 0], constant = scale, constant + math.log(scale)
        packed.constants[gaussian] = constant
    for column in range(0 if keep_centre else width):
        weighted = total = 0.0
        for gaussian in range(count):
            scale = np.float64(terms[gaussian, column, 0])
            weighted, total = weighted + means[gaussian, column] * scale, total + scale
        packed.centre[column] = weighted / total
    for gaussian in range(count):
        for column in range(width):
            terms[gaussian, column, 1] = (packed.centre[column] - means[gaussian, column]) * terms[gaussian, column, 0]


@helper
def load_block(packed: Packed, block: Block, frames: Floats, start: int) -> None:
    given = len(packed.constants) == 0
    tile = block.scores if given else block.tile
    if frames.shape[1] == 1 and start + BLOCK <= len(frames):  # nothing to transpose
        for lane in range(0, BLOCK, lanes(tile)):
            store(tile, lane, load(frames, start + lane) - packed.centre[0])
    else:
        for lane in range(BLOCK):
            frame = np.uintp(min(start + lane, len(frames) - 1))
            for column in range(frames.shape[1]):
                tile[column, lane] = frames[frame, column] - packed.centre[column]
    for state in range(len(block.ready)):
        block.ready[state] = given


@helper
def _add_square(sums: Vector, x: Vector, terms: Floats, component: int, column: int) -> Vector:
    row, at = np.uintp(component), np.uintp(column)
    z = fma(x, terms[row, at, 0], terms[row, at, 1])
    return fma(z, z, sums)


@helper
def score_gaussians(packed: Packed, tile: Floats, first: int, end: int, parts: Floats, lane: int) -> None:
    """Write the weighted log densities of the components [first, end) to the rows of `parts`, for one vector."""
    terms, constants = packed.terms, packed.constants
    grouped = end - (end - first) % 4
    for component in range(first, grouped, 4):  # four at once fill the registers and hide their latency
        a = b = c = d = splat(tile, 0.0)
        ahead = min(component + _AHEAD, len(terms) - 4) * 2 * len(tile)
        for column in range(len(tile)):
            prefetch(terms, ahead + 8 * column)
            x = load(tile, column * BLOCK + lane)
            a = _add_square(a, x, terms, component, column)
            b = _add_square(b, x, terms, component + 1, column)
            c = _add_square(c, x, terms, component + 2, column)
            d = _add_square(d, x, terms, component + 3, column)
        at = (component - first) * BLOCK + lane
        store(parts, at, constants[component] - a)
        store(parts, at + BLOCK, constants[component + 1] - b)
        store(parts, at + 2 * BLOCK, constants[component + 2] - c)
        store(parts, at + 3 * BLOCK, constants[component + 3] - d)
    for component in range(grouped, end):
        a = b = splat(tile, 0.0)  # for one alone, two columns at once hide the latency
        for column in range(0, len(tile) - 1, 2):
            a = _add_square(a, load(tile, column * BLOCK + lane), terms, component, column)
            b = _add_square(b, load(tile, (column + 1) * BLOCK + lane), terms, component, column + 1)
        if len(tile) % 2:
            a = _add_square(a, load(tile, (len(tile) - 1) * BLOCK + lane), terms, component, len(tile) - 1)
        store(parts, (component - first) * BLOCK + lane, constants[component] - (a + b))


@helper
def score_components(packed: Packed, block: Block, state: int, lane: int) -> tuple[Vector, Vector]:
    """Score a state for one vector of frames.

    Returns the best component's log score and the sum of all relative to it, and leaves each component's
    share of that sum in block.parts.
    """
    first, end = packed.offsets[state], packed.offsets[state + 1]
    score_gaussians(packed, block.tile, first, end, block.parts, lane)
    return mix_parts(block.parts, end - first, lane)


@helper
def mix_parts(parts: Floats, size: int, lane: int) -> tuple[Vector, Vector]:
    """Turn `size` log scores into shares of the best. Returns the best, and the sum of the shares."""
    best = load(parts, lane)
    if size == 1:
        store(parts, lane, splat(parts, 1.0))
        return best, splat(parts, 1.0)
    for part in range(1, size):
        best = maximum(load(parts, part * BLOCK + lane), best)
    total = splat(parts, 0.0)
    for part in range(size):
        share = exp(load(parts, part * BLOCK + lane) - best)
        store(parts, part * BLOCK + lane, share)
        total = total + share
    return best, total


@helper
def score_state(packed: Packed, block: Block, state: int) -> None:
    for lane in range(0, BLOCK, lanes(block.tile)):
        best, total = score_components(packed, block, state, lane)
        if packed.offsets[state + 1] - packed.offsets[state] > 1:
            best = best + log(total)
        store(block.scores, np.intp(state) * BLOCK + lane, best)
    block.ready[state] = True


@kernel
def score_frames(packed: Packed, block: Block, frames: Floats, states: Ints, scores: Floats) -> None:
    """Fill scores (frames, len(states))."""
    for start in range(0, len(frames), BLOCK):
        load_block(packed, block, frames, start)
        for state in states:
            score_state(packed, block, state)
        for lane in range(min(BLOCK, len(frames) - start)):
            row = scores[start + lane]
            for column in range(len(states)):
                row[column] = block.scores[np.uintp(states[column]), lane]
