"""Gaussian mixtures with diagonal or full covariances, as the trellis sees them."""

from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, aligned_empty
from hmmkit.errors import HmmkitError
from hmmkit.hmm.emissions import Emission, draw_rows
from hmmkit.hmm.gaps import Gaps
from hmmkit.hmm.model import Update
from hmmkit.hmm.parameters import in_range
from hmmkit.hmm.sequences import Domain
from hmmkit.kernels import emissions as kernels
from hmmkit.kernels.dense_gaussians import Rule, invert_roots, pack_factors, update_gaussians
from hmmkit.kernels.gaussians import BLOCK, Block, Packed, pack_gaussians
from hmmkit.kernels.tiles import FRAMES, padded

REALS = Domain("finite and within 1e100 of zero", -1e100, 1e100)
_FEW_TIED = 4  # up to this many Gaussians, sharing the work on their one matrix saves nothing
_NO_FACTORS, _NO_SHARES, _NO_FLAGS = np.empty((0, 0, 0)), np.empty((0, 0)), np.empty(0, bool)


class _Workspace(NamedTuple):
    block: Block
    split: Floats
    shares: Floats  # (frames, components): of its state, in training a mixture


class Gaussians(Emission):
    """weights (states, size), means (components, width), and `covars` as kernels.dense_gaussians has them.

    The statistics have a row a component, as kernels.emissions.add_moments makes them. Only the sum of the squares
    of tied components counts, so it may all be in the row of the first.
    """

    domain = REALS

    def __init__(self, weights: Floats, means: Floats, covars: Floats) -> None:
        self.weights, self.means, self.covars = weights, means, covars
        self.full, (count, width) = covars.shape[1] > 1, means.shape
        self.width, self.cells = width, max(count, width // 2)
        self._length = 1 + width + (width * (width + 1) // 2 if self.full else width)
        self.statistics = count, padded(self._length)
        variances = covars.diagonal(0, 1, 2).copy() if self.full else covars
        if not in_range(variances, 5e-324):
            raise HmmkitError(f"covars_ holds the variance {variances.min():g}, but each must be above zero")
        offsets, self.centre = np.arange(0, count + 1, weights.shape[1], dtype=np.int32), np.empty(width)
        self._packed = Packed(offsets, np.empty((count, width, 2)), np.empty(count), self.centre)
        factors = 1 if len(covars) == 1 and count > _FEW_TIED else count
        self._factors = np.zeros((factors, -(-width // 4) * 4, width + 1)) if self.full else _NO_FACTORS
        self.refresh()

    @property
    def covariances(self) -> Floats:
        """A vector of variances or a matrix for each component."""
        if self.full:
            return self.covars.repeat(len(self.means) // len(self.covars), axis=0)
        return np.broadcast_to(self.covars[:, 0].repeat(len(self.means) // len(self.covars), axis=0), self.means.shape)

    def refresh(self) -> None:
        pack_gaussians(self.weights.ravel(), self.means, self.covars, self._packed, False)
        if self.full:
            roots = np.empty(self.covars.shape)
            if not invert_roots(self.covars, np.zeros(self.width), roots):
                raise HmmkitError("each matrix in covars_ must be symmetric and positive definite")
            pack_factors(self.means, roots, self._packed, self._factors)

    def workspace(self, frames: int, training: bool) -> _Workspace:
        (states, size), width = self.weights.shape, self.width
        split, last = len(self.means) if training and size > 1 else 0, width + size + states
        rows = aligned_empty((last + split, BLOCK), np.float64)
        block = Block(rows[:width], rows[width : width + size], rows[width + size : last], _NO_FLAGS)
        return _Workspace(block, rows[last:], np.empty((frames, split)) if split else _NO_SHARES)

    def score(self, frames: Floats, scores: Floats, work: _Workspace) -> None:
        block, split, shares = work
        kernels.score_mixtures(self._packed, self._factors, block, frames, scores, split, shares)
        if self.domain.missing:
            gaps = Gaps(self.means, self.covariances, self.centre)
            for chosen, x, present in gaps.runs(frames):
                with np.errstate(divide="ignore"):
                    parts = gaps.marginals(x, present).reshape(len(x), *self.weights.shape) + np.log(self.weights)
                scores[chosen] = totals = np.logaddexp.reduce(parts, axis=2)
                if shares.size:
                    shares[chosen] = np.exp(parts - totals[:, :, None]).reshape(len(x), -1)

    def add(self, statistics: Floats, frames: Floats, posteriors: Floats, work: _Workspace) -> None:
        weights = posteriors
        if work.shares.size:
            kernels.weigh_shares(posteriors.ravel(), work.shares.reshape(posteriors.size, -1))
            weights = work.shares
        if self.domain.missing:
            gaps = Gaps(self.means, self.covariances, self.centre)
            for chosen, x, present in gaps.runs(frames):
                counted = weights[chosen] * present.any(1, keepdims=True)
                statistics[:, : self._length] += gaps.expected_moments(counted, x, present)
            complete = ~np.isnan(frames).any(1)
            frames, weights = frames[complete], weights[complete]
        rows, size, squares = np.empty((FRAMES, self._length)), len(self.means) // len(self.covars), 1 + self.width
        if size <= _FEW_TIED or not self.full:
            kernels.add_moments(weights, frames, self.centre, rows, statistics)
            return
        tied = np.zeros((len(self.covars), statistics.shape[1]))
        kernels.add_moments(weights.reshape(-1, len(tied), size).sum(2), frames, self.centre, rows, tied)
        kernels.add_moments(weights, frames, self.centre, np.empty((FRAMES, squares)), statistics)
        statistics[::size, squares:] += tied[:, squares:]

    def counts(self, statistics: Floats) -> Floats:
        """Each component's occupancy, in the shape of the weights."""
        return statistics[:, 0].copy().reshape(self.weights.shape)

    def occupancy(self, statistics: Floats) -> Floats:
        return np.add.reduce(self.counts(statistics), 1)

    def update_by(self, rule: Rule) -> Update:
        """A function that moves the means and covariances to suit some statistics."""
        work, moved = np.empty((3 + self.covars.shape[1], self.width)), np.empty(len(self.covars), bool)

        def update(statistics: Floats) -> None:
            update_gaussians(statistics, self.centre, rule, self.means, self.covars, work, moved)
            if self.full and not invert_roots(self.covars, work[0], np.empty(self.covars.shape)):
                self._lift(moved, work[0])

        return update

    def draw(self, states: np.ndarray, rng: np.random.Generator) -> Floats:
        components = states * self.weights.shape[1] + draw_rows(self.weights, states, rng)
        noise = rng.standard_normal((len(states), self.width))
        groups = components // (len(self.means) // len(self.covars))
        if self.full:
            members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
            for rows, root in zip(members, np.linalg.cholesky(self.covars), strict=False):
                noise[rows] @= root.T
        else:
            noise *= np.sqrt(self.covars[groups, 0])
        return noise + self.means[components]

    def _lift(self, chosen: Bools, floors: Floats) -> None:
        """Move to the likeliest covariances whose variance in no direction is below the floor's."""
        scale = np.outer(np.sqrt(floors), np.sqrt(floors))
        values, vectors = np.linalg.eigh(self.covars[chosen] / scale)
        lift = (vectors * np.maximum(1 - values, 0)[:, None]) @ vectors.swapaxes(1, 2)
        self.covars[chosen] += (lift + lift.swapaxes(1, 2)) / 2 * scale
