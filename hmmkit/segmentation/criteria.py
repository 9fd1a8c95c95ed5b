"""Splitting by a penalty, a count or a threshold.

With a penalty for each segment, one pruned sweep finds the best split, and that split lies on the lower convex
hull of cost against count. A count or a threshold is met by walking along the hull, and then, if need be, by
searching just above one of its edges.
"""

import math
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, as_frames, for_kernel, precision_of
from hmmkit.errors import HmmkitError
from hmmkit.kernels.checks import count_outside
from hmmkit.segmentation.hull_edge import HullEdge
from hmmkit.segmentation.splitter import ROUNDING, Segmentation, Splitter

_LARGEST_VALUE = 1e100  # so that sums of squares stay finite


def segment(
    frames: ArrayLike,
    *,
    count: int | None = None,
    penalty: float | None = None,
    distortion: float | None = None,
    min_length: int = 1,
    max_length: int | None = None,
) -> Segmentation:
    """Split frames so that they lie closest to their segments' centroids (Svendsen and Soong, 1987).

    Give exactly one of `count`, `penalty` and `distortion`. Each is exact under the length limits.

    Args:
        frames: (T, D), or (T,) for one column.
        count: Find the best split into this many segments.
        penalty: Minimise the total squared distance plus this much for each segment.
        distortion: Find the fewest segments whose mean squared distance per frame is at most this.
        min_length: The fewest frames in a segment.
        max_length: The most frames in a segment.

    >>> segment([0, 0, 0, 5, 5, 1], count=3).boundaries
    array([0, 3, 5, 6])
    """
    if sum(criterion is not None for criterion in (count, penalty, distortion)) != 1:
        raise HmmkitError("give exactly one of count, penalty and distortion")
    shortest = _whole("min_length", min_length, 1)
    longest = None if max_length is None else _whole("max_length", max_length, shortest)
    splitter = Splitter(_checked_frames(frames), shortest, longest)
    if count is not None:
        return _by_count(splitter, _whole("count", count, 1))
    if penalty is not None:
        return _by_penalty(splitter, _amount("penalty", penalty))
    return _by_distortion(splitter, _amount("distortion", distortion))


def _by_penalty(splitter: Splitter, penalty: float) -> Segmentation:
    if splitter.fewest > 1 and penalty > splitter.cost(splitter.evenly(splitter.fewest)):
        return _by_count(splitter, splitter.fewest)  # no cut can pay, and so large a penalty would swamp the costs
    return splitter.solve(penalty)


def _by_count(splitter: Splitter, count: int) -> Segmentation:
    if not splitter.fewest <= count <= splitter.most:
        raise HmmkitError(
            f"count is {count}, but {splitter.length} frames make {splitter.fewest} to {splitter.most} segments"
            f" of {splitter.lengths_text} frames"
        )
    if splitter.fewest == splitter.most:
        return splitter.solve(0.0)
    size = splitter.frames.shape[1]
    if count * (count + size) <= 32 * size:  # one sweep with a row a count beats many that barely prune
        return splitter.solve_by_rows(count)
    coarse, fine = _walk_hull(splitter, splitter.evenly(splitter.most), lambda split: len(split) - count)
    return fine if coarse is fine else HullEdge(splitter, coarse, fine).best_split(count)


def _by_distortion(splitter: Splitter, threshold: float) -> Segmentation:
    limit = threshold * (1 + ROUNDING)
    if splitter.evenly(splitter.fewest).distortion <= limit:
        return _by_count(splitter, splitter.fewest)
    closest = splitter.solve(0.0)
    if closest.distortion > limit:
        raise HmmkitError(
            f"distortion is {threshold:g}, but segments of {splitter.lengths_text} frames cannot bring it"
            f" below {closest.distortion:g}; raise it or lower min_length"
        )
    if len(closest) == splitter.fewest:
        return closest
    coarse, fine = _walk_hull(
        splitter, closest, lambda split: -1 if split.distortion > limit else len(split) - splitter.fewest
    )
    if len(fine) <= len(coarse) + 1:
        return fine
    edge = HullEdge(splitter, coarse, fine)
    crossing = len(coarse) + int((coarse.distortion - limit) * splitter.length / edge.penalty)
    splits = (edge.best_split(count) for count in range(crossing, len(fine)))
    return next((split for split in splits if split.distortion <= limit), fine)


def _walk_hull(
    splitter: Splitter, fine: Segmentation, side: Callable[[Segmentation], int]
) -> tuple[Segmentation, Segmentation]:
    """The ends of the hull's edge across which `side` turns positive, or twice a split where it is 0."""
    coarse = splitter.evenly(splitter.fewest)
    while True:
        penalty = splitter.slope(coarse, fine)
        split = splitter.solve(penalty)
        if side(split) == 0:
            return split, split
        gain = splitter.cost(coarse) - splitter.cost(split) - penalty * (len(split) - len(coarse))
        if gain <= ROUNDING * (splitter.cost(coarse) + splitter.cost(fine)):
            return coarse, fine
        coarse, fine = (split, fine) if side(split) < 0 else (coarse, split)


def _checked_frames(values: ArrayLike) -> Floats:
    try:
        array = for_kernel(values, precision_of(values))
    except (TypeError, ValueError) as error:
        raise HmmkitError(f"the frames are not an array of numbers: {error}") from None
    frames = array[:, None] if array.ndim == 1 else array
    if (
        frames.ndim == 2
        and frames.size
        and not count_outside(frames.ravel(), -_LARGEST_VALUE, _LARGEST_VALUE, False, False)
    ):
        return frames
    if not as_frames(frames, frames.dtype).size:
        raise HmmkitError(f"the frames have shape {array.shape}, so there is nothing to segment")
    frame = np.abs(frames).max(axis=1).argmax()
    raise HmmkitError(f"frame {frame} holds a value beyond {_LARGEST_VALUE:g}; scale the frames down")


def _whole(name: str, value: object, lowest: int) -> int:
    if not isinstance(value, (int, Integral)) or int(value) < lowest:
        raise HmmkitError(f"{name} is {value!r}, but must be a whole number, at least {lowest}")
    return int(value)


def _amount(name: str, value: object) -> float:
    if not isinstance(value, (float, int, Real)) or not 0 <= float(value) < math.inf:
        raise HmmkitError(f"{name} is {value!r}, but must be a finite number, at least 0")
    return float(value)
