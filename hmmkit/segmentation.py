"""Exact segmentation of a sequence of frames into stretches that are nearly constant.

Here a split's cost is its total squared distance. With a penalty for each segment, one pruned sweep finds the
best split, and that split lies on the lower convex hull of cost against count. A count or a threshold is met
by walking along the hull, and then, if need be, by searching just above one of its edges.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, Ints, as_frames, for_kernel, precision_of
from hmmkit.errors import HmmkitError
from hmmkit.kernels import segmentation as kernels
from hmmkit.kernels.simd import aligned_zeros, lanes

_LANES = lanes(np.empty(0))
_ROUNDING = 1e-13  # costs that differ by less than this fraction are ties
_LARGEST_VALUE = 1e100  # so that sums of squares stay finite


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A split of T frames, in which segment i is `frames[boundaries[i]:boundaries[i + 1]]`.

    Attributes:
        boundaries: (segments + 1,) integers that rise from 0 to T.
        centroids: (segments, D), the mean of each segment, in float64.
        distortion: The squared distance of a frame from its centroid, averaged over the T frames.
    """

    boundaries: Ints
    centroids: Floats
    distortion: float

    def __len__(self) -> int:
        return len(self.centroids)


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
    splitter = _Splitter(_checked_frames(frames), min_length, max_length)
    if count is not None:
        return splitter.by_count(_whole("count", count, 1))
    if penalty is not None:
        return splitter.by_penalty(_amount("penalty", penalty))
    return splitter.by_distortion(_amount("distortion", distortion))


class _Splitter:
    """The searches over one sequence under one pair of length limits."""

    def __init__(self, frames: Floats, min_length: int, max_length: int | None) -> None:
        self.frames, self.length = frames, len(frames)
        shortest = _whole("min_length", min_length, 1)
        longest = self.length if max_length is None else _whole("max_length", max_length, shortest)
        self.limits = shortest, min(longest, self.length)
        self.fewest, self.most = -(-self.length // longest), self.length // shortest
        self.lengths_text = f"at least {shortest}" if max_length is None else f"{shortest} to {longest}"
        if self.fewest > self.most:
            raise HmmkitError(f"{self.length} frames cannot be split into segments of {self.lengths_text} frames")
        top = self.limits[1] + 2 * _LANES
        self.by_length = np.zeros((2, top + _LANES))  # column i is for the length top - i
        self.by_length[0, :top] = 1 - 1 / np.arange(float(top), 0, -1)
        self.by_length[1, : top - self.limits[1]] = self.by_length[1, top - shortest + 1 :] = -np.inf

    def by_penalty(self, penalty: float) -> Segmentation:
        if self.fewest > 1 and penalty > self.cost(self.evenly(self.fewest)):
            return self.by_count(self.fewest)  # no cut can pay, and so large a penalty would swamp the costs
        return self.solve(penalty)

    def by_count(self, count: int) -> Segmentation:
        if not self.fewest <= count <= self.most:
            raise HmmkitError(
                f"count is {count}, but {self.length} frames make {self.fewest} to {self.most} segments"
                f" of {self.lengths_text} frames"
            )
        if self.fewest == self.most:
            return self.solve(0.0)
        size = self.frames.shape[1]
        if count * (count + size) <= 32 * size:  # one sweep with a row a count beats many that barely prune
            return self.solve_by_rows(count)
        coarse, fine = self.walk_hull(self.evenly(self.most), lambda split: len(split) - count)
        return fine if coarse is fine else _HullEdge(self, coarse, fine).best_split(count)

    def by_distortion(self, threshold: float) -> Segmentation:
        limit = threshold * (1 + _ROUNDING)
        if self.evenly(self.fewest).distortion <= limit:
            return self.by_count(self.fewest)
        closest = self.solve(0.0)
        if closest.distortion > limit:
            raise HmmkitError(
                f"distortion is {threshold:g}, but segments of {self.lengths_text} frames cannot bring it"
                f" below {closest.distortion:g}; raise it or lower min_length"
            )
        if len(closest) == self.fewest:
            return closest
        coarse, fine = self.walk_hull(
            closest, lambda split: -1 if split.distortion > limit else len(split) - self.fewest
        )
        if len(fine) <= len(coarse) + 1:
            return fine
        edge = _HullEdge(self, coarse, fine)
        crossing = len(coarse) + int((coarse.distortion - limit) * self.length / edge.penalty)
        splits = (edge.best_split(count) for count in range(crossing, len(fine)))
        return next((split for split in splits if split.distortion <= limit), fine)

    def walk_hull(self, fine: Segmentation, side: Callable[[Segmentation], int]) -> tuple[Segmentation, Segmentation]:
        """The ends of the hull's edge across which `side` turns positive, or twice a split where it is 0."""
        coarse = self.evenly(self.fewest)
        while True:
            penalty = self.slope(coarse, fine)
            split = self.solve(penalty)
            if side(split) == 0:
                return split, split
            gain = self.cost(coarse) - self.cost(split) - penalty * (len(split) - len(coarse))
            if gain <= _ROUNDING * (self.cost(coarse) + self.cost(fine)):
                return coarse, fine
            coarse, fine = (split, fine) if side(split) < 0 else (coarse, split)

    def solve(self, penalty: float) -> Segmentation:
        _, starts = self.sweep(self.frames, penalty)
        return self.split_at(self.trace(starts, self.length))

    def solve_by_rows(self, count: int) -> Segmentation:
        """The last segment is costed from the far end, so that two segments take linear time."""
        ahead, starts = self.sweep(self.frames, 0.0, rows=count, step=1)
        behind, _ = self.sweep(self.frames[::-1].copy(), 0.0, rows=2, step=1)
        last = int(np.argmin(ahead[-1] + behind[1, ::-1]))
        return self.split_at(np.append(self.trace(starts, last, step=1), self.length))

    def trace(self, starts: Ints, end: int, step: int = 0) -> Ints:
        boundaries = np.empty(self.most + 1, np.int64)
        return boundaries[kernels.trace(starts, step, end, boundaries) :].copy()

    def sweep(self, frames: Floats, penalty: float, rows: int = 1, step: int = 0) -> tuple[Floats, Ints]:
        best = np.full((rows, self.length + _LANES), np.inf)
        best[0, 0] = 0
        starts = np.empty(best.shape, np.int64)
        blocks = np.zeros((self.limits[1] // _LANES + 4, 3), np.int64)
        blocks[:, 2] = np.arange(len(blocks))
        costs, peaks = aligned_zeros((self.length + _LANES,), np.float64), np.empty(_LANES)
        means = aligned_zeros((len(blocks), frames.shape[1], _LANES), np.float64)
        kernels.sweep(frames, self.limits, penalty, step, self.by_length, best, starts, costs, means, blocks, peaks)
        return best[:, : self.length + 1], starts

    def summarise(self, boundaries: Ints) -> tuple[Floats, Floats]:
        means, costs = np.zeros((len(boundaries) - 1, self.frames.shape[1])), np.zeros(len(boundaries) - 1)
        kernels.summarise(self.frames, boundaries, means, costs, np.zeros(means.shape[1]))
        return means, costs

    def split_at(self, boundaries: Ints) -> Segmentation:
        means, costs = self.summarise(boundaries)
        return Segmentation(boundaries, means, float(costs.sum()) / self.length)

    def evenly(self, count: int) -> Segmentation:
        return self.split_at(np.arange(count + 1) * self.length // count)

    def cost(self, split: Segmentation) -> float:
        return split.distortion * self.length

    def slope(self, coarse: Segmentation, fine: Segmentation) -> float:
        """The penalty at which two splits tie."""
        return (self.cost(coarse) - self.cost(fine)) / (len(fine) - len(coarse))


class _HullEdge:
    """The counts between two splits that are both best under one penalty.

    The best split for such a count is nearly best under that penalty too. So its boundaries are among the few
    through which some nearly best split passes, and each of those is reached by few counts.
    """

    def __init__(self, splitter: _Splitter, coarse: Segmentation, fine: Segmentation) -> None:
        self.splitter, self.coarse, self.fine = splitter, coarse, fine
        self.penalty = splitter.slope(coarse, fine)
        self.ahead = splitter.sweep(splitter.frames, self.penalty)[0][0]
        self.behind = splitter.sweep(splitter.frames[::-1].copy(), self.penalty)[0][0, ::-1]

    def best_split(self, count: int) -> Segmentation:
        spliced = self.splice(count)
        cost, least = self.splitter.cost(spliced), self.ahead[-1]
        gap = cost - self.splitter.cost(self.coarse) + self.penalty * (count - len(self.coarse))
        if gap > _ROUNDING * cost:
            for slack in gap / 4.0 ** np.arange(5, -1, -1):  # the true gap is often far smaller
                if split := self.search(count, least + slack):
                    return split
        return spliced

    def splice(self, count: int) -> Segmentation:
        """The start of the fine split and the end of the coarse one, joined within the length limits."""
        coarse, fine = self.coarse.boundaries, self.fine.boundaries
        extra = count - len(self.coarse)
        join = 1 + int(np.argmax(fine[extra + 1 : count + 1] <= coarse[1:]))
        return self.splitter.split_at(np.concatenate((fine[: join + extra], coarse[join:])))

    def search(self, count: int, bound: float) -> Segmentation | None:
        """The best split into `count` segments, if its penalised cost is within `bound`."""
        usable = self.ahead + self.behind <= bound
        usable[[0, -1]] = True
        cuts = np.flatnonzero(usable)
        means, costs = self.splitter.summarise(cuts)
        problem = cuts, means, costs, self.ahead[cuts], bound - self.behind[cuts], self.splitter.limits
        bands, path = np.empty((len(cuts), 3), np.int64), np.empty(count + 1, np.int64)
        room, outcome = count + len(cuts), -1
        while outcome < 0:
            room *= 4
            states = np.empty(room), np.empty(room, np.int32)
            states[0][: count + 1] = np.inf
            outcome = kernels.search_band(*problem, self.penalty, means[:1].copy(), bands, *states, path)
        return self.splitter.split_at(cuts[path]) if outcome else None


def _checked_frames(values: ArrayLike) -> Floats:
    try:
        array = for_kernel(values, precision_of(values))
    except (TypeError, ValueError) as error:
        raise HmmkitError(f"the frames are not an array of numbers: {error}") from None
    frames = as_frames(array[:, None] if array.ndim == 1 else array, array.dtype)
    if not frames.size:
        raise HmmkitError(f"the frames have shape {array.shape}, so there is nothing to segment")
    if frames.dtype == np.float64 and max(frames.max(), -frames.min()) > _LARGEST_VALUE:
        frame = np.abs(frames).max(axis=1).argmax()
        raise HmmkitError(f"frame {frame} holds a value beyond {_LARGEST_VALUE:g}; scale the frames down")
    return frames


def _whole(name: str, value: object, lowest: int) -> int:
    if not isinstance(value, Integral) or int(value) < lowest:
        raise HmmkitError(f"{name} is {value!r}, but must be a whole number, at least {lowest}")
    return int(value)


def _amount(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise HmmkitError(f"{name} is {value!r}, but must be a finite number, at least 0")
    return float(value)
