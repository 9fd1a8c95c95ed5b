"""Gaussian mixtures with diagonal or full covariances, and what they make of frames with values missing."""

from collections.abc import Iterator

import numpy as np

from hmmkit.arrays import Bools, Floats, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.hmm.emissions import NO_SHARES, Emission, draw_rows, moments
from hmmkit.hmm.sequences import Domain
from hmmkit.kernels import emissions as kernels
from hmmkit.kernels.gaussians import BLOCK, Block
from hmmkit.kernels.simd import aligned_zeros
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.scoring import pack

REALS = Domain("finite and within 1e100 of zero", -1e100, 1e100)
_LOG_2PI = np.log(2 * np.pi)
_NO_FACTORS, _NO_FLAGS = np.empty((0, 0, 0)), np.empty(0, bool)


class Gaussians(Emission):
    """weights (states, size), means (components, width), and a variance vector or covariance matrix for each.

    The statistics have a row a component: its weight, its sum of x = frame - centre, and that of x * x or of
    the upper triangle of x x'. Missing values count at their expectations (Ghahramani and Jordan, 1994).
    """

    domain = REALS

    def __init__(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        self.weights, self.means, self.covariances = weights, means, covariances
        self.full, self.width = covariances.ndim == 3, means.shape[1]
        self._length = 1 + self.width + (self.width * (self.width + 1) // 2 if self.full else self.width)
        self.cells = max(len(means), self.width // 2)
        variances = covariances.diagonal(0, 1, 2) if self.full else covariances
        if variances.min() <= 0:
            raise HmmkitError(f"covars_ holds the variance {variances.min():g}, but each must be above zero")
        shape = (*weights.shape, self.width)
        self._packed = pack(Mixtures.unshared(weights, means.reshape(shape), variances.reshape(shape)))
        self.centre, self._factors = self._packed.centre, _NO_FACTORS
        self._offsets = means - self.centre
        if self.full:
            self._whiten(np.sqrt(variances))

    def score(self, frames: Floats, scores: Floats, training: bool) -> Floats:
        (states, size), width = self.weights.shape, self.width
        split = len(self.means) if training and size > 1 else 0
        rows = aligned_zeros((width + size + states + split, BLOCK), np.float64)
        last = len(rows) - split
        block = Block(rows[:width], rows[width : width + size], rows[width + size : last], _NO_FLAGS)
        shares = np.empty((len(frames), split)) if split else NO_SHARES
        kernels.score_mixtures(self._packed, self._factors, block, frames, scores, rows[last:], shares)
        if self.domain.missing:
            for chosen, x, present in self._incomplete(frames):
                with np.errstate(divide="ignore"):
                    parts = self._marginals(x, present).reshape(len(x), states, size) + np.log(self.weights)
                scores[chosen] = totals = np.logaddexp.reduce(parts, axis=2)
                if split:
                    shares[chosen] = np.exp(parts - totals[:, :, None]).reshape(len(x), split)
        return shares

    def zeros(self) -> Floats:
        return np.zeros((len(self.means), self._length))

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, shares: Floats) -> None:
        weights = posteriors
        if shares.size:
            kernels.weigh_shares(posteriors.ravel(), shares.reshape(posteriors.size, -1))
            weights = shares
        if self.domain.missing:
            for chosen, x, present in self._incomplete(frames):
                statistics += self._expected_moments(weights[chosen] * present.any(1, keepdims=True), x, present)
            complete = ~np.isnan(frames).any(1)
            frames, weights = frames[complete], weights[complete]
        statistics += moments(weights, frames, self.centre, self._length)

    def unfold(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        """The weights, sums and sums of squares, the last in the shape of the covariances."""
        squares = statistics[:, 1 + self.width :]
        if self.full:
            (rows, columns), upper = np.triu_indices(self.width), squares
            squares = np.empty(self.covariances.shape)
            squares[:, rows, columns] = squares[:, columns, rows] = upper
        return statistics[:, 0], statistics[:, 1 : 1 + self.width], squares

    def draw(self, states: np.ndarray, rng: np.random.Generator) -> Floats:
        size = self.weights.shape[1]
        components = states * size + draw_rows(self.weights, states, rng)
        noise = rng.standard_normal((len(states), self.width))
        if self.full:
            for component, root in enumerate(np.linalg.cholesky(self.covariances)):
                noise[components == component] @= root.T
        else:
            noise *= np.sqrt(self.covariances)[components]
        return noise + self.means[components]

    def _whiten(self, deviations: Floats) -> None:
        correlations = self.covariances / (deviations[:, :, None] * deviations[:, None])
        try:
            if abs(correlations - correlations.swapaxes(1, 2)).max() > 1e-6:
                raise np.linalg.LinAlgError
            roots = np.linalg.cholesky(correlations)
        except np.linalg.LinAlgError:
            raise HmmkitError("each matrix in covars_ must be symmetric and positive definite") from None
        inverses = np.tril(np.linalg.inv(roots)) * np.sqrt(0.5) / deviations[:, None]
        self._factors = np.zeros((len(roots), -(-self.width // 4) * 4, self.width + 1))
        self._factors[:, -self.width :] = np.concatenate([inverses, -inverses @ self._offsets[:, :, None]], axis=2)
        constants = self._packed.constants - np.log(roots.diagonal(0, 1, 2)).sum(1)
        self._packed = self._packed._replace(constants=for_kernel(constants, np.float64))

    def _incomplete(self, frames: Floats) -> Iterator[tuple[np.ndarray, Floats, Bools]]:
        """Some frames with gaps at a time: their rows, their values less the centre (0 in gaps), and what is there."""
        present = ~np.isnan(frames)
        rows = np.flatnonzero(~present.all(1))
        step = max(1, 2**20 // self.covariances.size) if self.full else len(frames)
        for start in range(0, len(rows), step):
            chosen = rows[start : start + step]
            yield chosen, np.where(present[chosen], frames[chosen] - self.centre, 0), present[chosen]

    def _marginals(self, x: Floats, present: Bools) -> Floats:
        """The log density of what is present, for each component."""
        if not self.full:
            scaled = self._offsets / self.covariances
            constants = scaled * self._offsets + np.log(self.covariances) + _LOG_2PI
            return x @ scaled.T - (x * x @ (1 / self.covariances).T + present @ constants.T) / 2
        blocks, inverses, pattern = self._present_blocks(present)
        errors = x[:, None] - self._offsets
        squares = np.einsum("tci,tci->tc", np.einsum("tcij,tcj->tci", inverses[pattern], errors), errors)
        return -(squares + np.linalg.slogdet(blocks)[1][pattern] + _LOG_2PI * present.sum(1, keepdims=True)) / 2

    def _expected_moments(self, weights: Floats, x: Floats, present: Bools) -> Floats:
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
