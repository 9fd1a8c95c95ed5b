"""State log-likelihoods: from Gaussian mixtures, or given as a matrix."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, aligned_empty, as_frames, as_indices, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, pack_gaussians, score_frames
from hmmkit.models.mixtures import Mixtures

_packed: WeakKeyDictionary[Mixtures, Packed] = WeakKeyDictionary()
_sketches: WeakKeyDictionary[Mixtures, Packed] = WeakKeyDictionary()


class Scorer(NamedTuple):
    """The arguments from which a kernel gets a state's score at a frame, when it first needs it."""

    packed: Packed
    block: Block
    frames: Floats


def log_likelihoods(mixtures: Mixtures, frames: ArrayLike, states: ArrayLike | None = None) -> Floats:
    """The log density of frames (T, width) in each state, or in each of `states`: (T, states).

    >>> normal = Mixtures.unshared(weights=[[1.0]], means=[[[0.0]]], variances=[[[1.0]]])
    >>> log_likelihoods(normal, [[0.0], [2.0]]).round(3).tolist()
    [[-0.919], [-2.919]]
    """
    scorer = gaussian_scorer(mixtures, frames)
    chosen = as_indices(np.arange(len(mixtures)) if states is None else states, len(mixtures), "states")
    scores = np.empty((len(scorer.frames), len(chosen)), mixtures.dtype)
    score_frames(*scorer, chosen, scores)
    return scores


def gaussian_scorer(mixtures: Mixtures, frames: ArrayLike) -> Scorer:
    block = _block(mixtures.width, mixtures.sizes.item(mixtures.sizes.argmax()), len(mixtures), mixtures.dtype)
    return Scorer(pack(mixtures), block, as_frames(frames, mixtures.dtype, mixtures.width))


def matrix_scorer(scores: ArrayLike, states: int, dtype: np.dtype[Any]) -> Scorer:
    """A scorer for a (frames, states) matrix of log-likelihoods, in which minus infinity is allowed."""
    matrix = for_kernel(scores, dtype)
    if matrix.ndim != 2 or matrix.shape[1] != states:
        raise HmmkitError(f"the scores have shape {matrix.shape}, but (frames, {states}) is needed")
    if matrix.size and not matrix.max() < np.inf:
        frame, state = np.argwhere(~(matrix < np.inf))[0]
        raise HmmkitError(f"frame {frame} has the score {matrix[frame, state]} for state {state}")
    nothing = Packed(np.zeros(1, np.int32), np.zeros((0, 0, 2), dtype), np.zeros(0, dtype), np.zeros(states, dtype))
    return Scorer(nothing, _block(0, 0, states, dtype), matrix)


def pack(mixtures: Mixtures) -> Packed:
    """The kernels' layout, derived once for each Mixtures."""
    if (packed := _packed.get(mixtures)) is None:
        packed = _packed[mixtures] = _derive(mixtures)
    return packed


def pack_sketches(mixtures: Mixtures) -> Packed:
    """Likewise, for each state the one Gaussian with its mixture's mean and variance."""
    if (packed := _sketches.get(mixtures)) is None:
        packed = _sketches[mixtures] = _derive(_merged(mixtures), pack(mixtures).centre)
    return packed


def _merged(mixtures: Mixtures) -> Mixtures:
    means, variances = mixtures.parameters(mixtures.gaussian_of)
    weights, starts = mixtures.weights[:, None], mixtures.offsets[:-1]
    centres = np.add.reduceat(weights * means, starts)
    spreads = np.add.reduceat(weights * (variances + (means - centres[mixtures.state_of]) ** 2), starts)
    return Mixtures.unshared(np.ones((len(starts), 1)), centres[:, None].astype(mixtures.dtype), spreads[:, None])


def _derive(mixtures: Mixtures, centre: Floats | None = None) -> Packed:
    dtype, (means, variances) = mixtures.dtype, mixtures.parameters(mixtures.gaussian_of)
    terms, constants = np.empty((*means.shape, 2), dtype), np.empty(len(means), dtype)
    packed = Packed(mixtures.offsets, terms, constants, np.empty(mixtures.width, dtype) if centre is None else centre)
    pack_gaussians(mixtures.weights, means, variances[:, None], packed, centre is not None)
    return packed


def _block(width: int, most_components: int, states: int, dtype: np.dtype[Any]) -> Block:
    rows = aligned_empty((width + most_components + states, BLOCK), dtype)
    tile, parts, scores = rows[:width], rows[width : len(rows) - states], rows[len(rows) - states :]
    return Block(tile, parts, scores, np.zeros(states, bool), np.zeros(states, bool))
