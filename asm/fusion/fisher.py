"""Fisher vectors: how a song's frames would pull on a mixture that was fitted to all songs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from asm.fusion.summaries import unit_rows
from hmmkit import HmmkitError, training
from hmmkit.arrays import Floats, as_frames
from hmmkit.models import Mixtures, log_likelihoods


@dataclass(frozen=True, eq=False)
class Background:
    """A diagonal mixture over whitened frames."""

    centre: Floats
    whitening: Floats
    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def fit(cls, frames: Floats, gaussians: int, dimensions: int, seed: int) -> Self:
        """Whiten the frames, keep their strongest `dimensions`, and fit the mixture."""
        centre = frames.mean(axis=0)
        spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(frames.T)))
        whitening = (axes[:, -dimensions:] / np.sqrt(np.maximum(spreads[-dimensions:], 1e-6))).astype(np.float32)
        mixture = training.fit_gmm((frames - centre) @ whitening, gaussians, iterations=15, floor=0.01, seed=seed)
        return cls(centre, whitening, *mixture[0])

    def __post_init__(self) -> None:
        sizes = *self.centre.shape, *self.means.shape[1:]
        if self.whitening.shape != sizes or len(self._gaussians) != len(self.means) or not (self.weights > 0).all():
            raise HmmkitError("the parts of a background mixture were not made for each other")

    def vector(self, frames: Floats) -> Floats:
        """The scaled gradient for the weights, means and variances: square-rooted, and of length 1."""
        points = (as_frames(frames, np.dtype(np.float32), len(self.centre)) - self.centre) @ self.whitening
        scores = log_likelihoods(self._gaussians, points) + np.log(self.weights, dtype=np.float32)
        shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        shares /= shares.sum(axis=1, keepdims=True) * len(points)
        counts, sums, squares = shares.sum(axis=0)[:, None], shares.T @ points, shares.T @ points**2
        shifts = sums - counts * self.means
        scatter = (squares - self.means * (sums + shifts)) / self.variances - counts
        weights = self.weights[:, None]
        gradient = np.hstack([counts - weights, shifts / np.sqrt(self.variances), scatter / np.sqrt(2)]) / weights**0.5
        return unit_rows((np.sign(gradient) * np.sqrt(abs(gradient))).ravel())

    @cached_property
    def _gaussians(self) -> Mixtures:
        return Mixtures.unshared(np.ones_like(self.weights)[:, None], self.means[:, None], self.variances[:, None])
