"""Gaussians on frames with values missing, which count at their expectations (Ghahramani and Jordan, 1994)."""

from collections.abc import Iterator

import numpy as np

from hmmkit.arrays import Bools, Floats

_LOG_2PI = np.log(2 * np.pi)


class Gaps:
    """For means (components, width), with a vector of variances or a covariance matrix each."""

    def __init__(self, means: Floats, covariances: Floats, centre: Floats) -> None:
        self.covariances, self.centre, self._offsets = covariances, centre, means - centre
        self.full, self.width = covariances.ndim == 3, len(centre)

    def runs(self, frames: Floats) -> Iterator[tuple[np.ndarray, Floats, Bools]]:
        """Some frames with gaps at a time: their rows, their values less the centre (0 in gaps), and what is there."""
        present = ~np.isnan(frames)
        rows = np.flatnonzero(~present.all(1))
        step = max(1, 2**20 // self.covariances.size) if self.full else len(frames)
        for start in range(0, len(rows), step):
            chosen = rows[start : start + step]
            yield chosen, np.where(present[chosen], frames[chosen] - self.centre, 0), present[chosen]

    def marginals(self, x: Floats, present: Bools) -> Floats:
        """The log density of what is present, for each component."""
        if not self.full:
            scaled = self._offsets / self.covariances
            constants = scaled * self._offsets + np.log(self.covariances) + _LOG_2PI
            return x @ scaled.T - (x * x @ (1 / self.covariances).T + present @ constants.T) / 2
        blocks, inverses, pattern = self._present_blocks(present)
        errors = x[:, None] - self._offsets
        squares = np.einsum("tci,tci->tc", np.einsum("tcij,tcj->tci", inverses[pattern], errors), errors)
        return -(squares + np.linalg.slogdet(blocks)[1][pattern] + _LOG_2PI * present.sum(1, keepdims=True)) / 2

    def expected_moments(self, weights: Floats, x: Floats, present: Bools) -> Floats:
        """A row for each component, as kernels.emissions.add_moments makes them."""
        if not self.full:
            absent = weights.T @ ~present
            sums = weights.T @ x + absent * self._offsets
            squares = weights.T @ (x * x) + absent * (self._offsets**2 + self.covariances)
            return np.column_stack([weights.sum(0), sums, squares])
        _, inverses, pattern = self._present_blocks(present)
        gains = self.covariances @ inverses
        filled = self._offsets + np.einsum("tcij,tcj->tci", gains[pattern], x[:, None] - self._offsets)
        weighted = filled * weights[:, :, None]
        doubts = (self.covariances - gains @ self.covariances)[pattern]
        squares = weighted.transpose(1, 2, 0) @ filled.swapaxes(0, 1) + np.einsum("tc,tcij->cij", weights, doubts)
        return np.column_stack([weights.sum(0), weighted.sum(0), squares[:, *np.triu_indices(self.width)]])

    def _present_blocks(self, present: Bools) -> tuple[Floats, Floats, np.ndarray]:
        """For each pattern of gaps: the covariances with the identity in the gaps, and their inverses with zeros."""
        patterns, pattern = np.unique(present, axis=0, return_inverse=True)
        both = patterns[:, None, :, None] & patterns[:, None, None, :]
        blocks = np.where(both, self.covariances, np.eye(self.width))
        return blocks, np.linalg.inv(blocks) * both, pattern.ravel()
