"""The sweeps over one sequence, and the splits that they give. A split's cost is its total squared distance."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hmmkit.arrays import Floats, Ints, aligned_zeros
from hmmkit.errors import HmmkitError
from hmmkit.kernels import segmentation as kernels
from hmmkit.kernels.tiles import LANES

ROUNDING = 1e-13  # costs that differ by less than this fraction are ties
_MOST_SHARED_LENGTH = 10_000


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


class Splitter:
    """One sequence, under one pair of length limits."""

    def __init__(self, frames: Floats, shortest: int, longest: int | None) -> None:
        self.frames, self.length = frames, len(frames)
        self.limits = shortest, min(longest or self.length, self.length)
        self.fewest, self.most = -(-self.length // self.limits[1]), self.length // shortest
        self.lengths_text = f"at least {shortest}" if longest is None else f"{shortest} to {longest}"
        if self.fewest > self.most:
            raise HmmkitError(f"{self.length} frames cannot be split into segments of {self.lengths_text} frames")
        self.by_length = (_shared_table if self.limits[1] <= _MOST_SHARED_LENGTH else _length_table)(*self.limits)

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
        best = np.full((rows, self.length + LANES), np.inf)
        best[0, 0] = 0
        starts = np.empty(best.shape, np.int64)
        blocks = np.zeros((self.limits[1] // LANES + 4, 3), np.int64)
        blocks[:, 2] = np.arange(len(blocks))
        costs, peaks = aligned_zeros((self.length + LANES,), np.float64), np.empty(LANES)
        means = aligned_zeros((len(blocks), frames.shape[1], LANES), np.float64)
        kernels.sweep(frames, self.limits, penalty, step, self.by_length, best, starts, costs, means, blocks, peaks)
        return best[:, : self.length + 1], starts

    def summarise(self, boundaries: Ints) -> tuple[Floats, Floats]:
        means, costs = np.zeros((len(boundaries) - 1, self.frames.shape[1])), np.zeros(len(boundaries) - 1)
        kernels.summarise(self.frames, boundaries, means, costs, np.zeros(means.shape[1]))
        return means, costs

    def split_at(self, boundaries: Ints) -> Segmentation:
        means, costs = self.summarise(boundaries)
        return Segmentation(boundaries, means, float(np.add.reduce(costs)) / self.length)

    def evenly(self, count: int) -> Segmentation:
        return self.split_at(np.arange(count + 1) * self.length // count)

    def cost(self, split: Segmentation) -> float:
        return split.distortion * self.length

    def slope(self, coarse: Segmentation, fine: Segmentation) -> float:
        """The penalty at which two splits tie."""
        return (self.cost(coarse) - self.cost(fine)) / (len(fine) - len(coarse))


def _length_table(shortest: int, longest: int) -> Floats:
    """The `by_length` of kernels.sweep, whose column i is for the length top - i."""
    top = longest + 2 * LANES
    table = np.zeros((2, top + LANES))
    table[0, :top] = 1 - 1 / np.arange(float(top), 0, -1)
    table[1, : top - longest] = table[1, top - shortest + 1 :] = -np.inf
    return table


_shared_table = lru_cache(64)(_length_table)
