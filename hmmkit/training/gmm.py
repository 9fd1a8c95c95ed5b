"""One Gaussian mixture: fitted to frames, or to other mixtures."""

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, as_frames, precision_of
from hmmkit.errors import HmmkitError
from hmmkit.kernels.gaussians import pack_gaussians
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.scoring import gaussian_scorer, log_likelihoods
from hmmkit.training.kmeans import kmeans
from hmmkit.training.statistics import Moments
from hmmkit.training.viterbi import certain_visits

_SEEDING_POINTS = 64  # for each Gaussian
_SEEDING_STEPS = 3
_NEGLIGIBLE = 1e-4
_MIN_WEIGHT = 1e-10


def fit_gmm(
    frames: ArrayLike,
    gaussians: int,
    *,
    iterations: int = 100,
    tolerance: float = 1e-3,
    floor: float = 1e-3,
    stretch: float = 1.8,
    seed: int = 0,
) -> Mixtures:
    """A diagonal mixture for frames (T, width), by EM from k-means on a sample of them: a Mixtures of one state.

    It stops early when a step gains less than `tolerance` a frame. Variances stay above `floor` times the data's.
    There is at most one Gaussian for every four frames. Steps are over-relaxed: they go `stretch` times as far as
    plain EM, which gains more in as many steps. The last step is plain, and so is any that follows a loss.

    >>> weights, means, variances = fit_gmm([[0], [1], [0], [1], [10], [11], [10], [11]], 2)[0]
    >>> sorted(means.ravel().tolist())
    [0.5, 10.5]
    """
    frames = as_frames(frames, precision_of(frames))
    if not len(frames) or gaussians < 1:
        raise HmmkitError(f"{gaussians} Gaussians cannot be fitted to {len(frames)} frames")
    rng, size = np.random.default_rng(seed), max(min(gaussians, len(frames) // 4), 1)
    sample = frames[rng.permutation(len(frames))[: _SEEDING_POINTS * size]]
    start = _clustered(sample, np.zeros_like(sample), size, rng)
    lowest, visits = floor * _positive(frames.var(axis=0)), certain_visits(np.zeros(len(frames), np.int32))
    # Both hold the layout of `start`, which is written over at each step: a new Mixtures would cost as much as EM.
    scorer, moments, (weights, means, variances) = gaussian_scorer(start, frames), Moments.zeros(start), start[0]
    previous = -np.inf
    for remaining in reversed(range(iterations if size > 1 else min(iterations, 1))):
        pack_gaussians(weights, means, variances.reshape(size, 1, -1), scorer.packed, False)
        moments.table.fill(0)
        score = moments.add_visits(scorer, visits, _NEGLIGIBLE) / len(frames)
        gain, previous = score - previous, score
        weights = _step(means, variances, moments, lowest, stretch if remaining and gain >= tolerance else 1.0)
        if 0 <= gain < tolerance:
            break
    return Mixtures.unshared([weights], [means], [variances])


def _step(means: Floats, variances: Floats, moments: Moments, lowest: Floats, stretch: float) -> Floats:
    """Move both `stretch` times as far as EM would, and return the weights. A Gaussian with under two frames stays."""
    counts = np.maximum(moments.occupancy, _MIN_WEIGHT)[:, None]
    centres, steps = moments.sums / counts, stretch * (counts >= 2)
    spreads = np.maximum(moments.scatter(centres) / counts, lowest)
    means += steps * (centres + moments.centre - means)
    variances[:] = np.maximum(variances * (spreads / variances) ** steps, lowest)
    return counts[:, 0] / counts.sum()


def fit_hierarchy(
    parts: Mixtures,
    weights: ArrayLike,
    start: int | Mixtures,
    *,
    iterations: int = 20,
    tolerance: float = 1e-3,
    seed: int = 0,
) -> Mixtures:
    """One mixture that stands for all the states of `parts`, each of which counts as much as its weight.

    This is the hierarchical EM of Vasconcelos (2001), with the weights of Turnbull et al. (2008). It needs only
    the parts' parameters, and not their frames. With one Gaussian it gives their pooled mean and variance.
    `start` is the number of Gaussians, or a mixture to go on from.
    """
    weights = np.asarray(weights, float)
    if weights.shape != (len(parts),) or not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise HmmkitError(f"{len(parts)} weights are needed, none below 0 and one above it")
    children, previous = _Children(parts, weights), -np.inf
    mixture = start if isinstance(start, Mixtures) else children.clustered(start, np.random.default_rng(seed))
    for _ in range(iterations):
        mixture, score = children.step(mixture)
        if abs(score - previous) < tolerance:
            break
        previous = score
    return mixture


class _Children:
    """The Gaussians of the parts that have any weight. A part of K Gaussians stands for K virtual samples."""

    def __init__(self, parts: Mixtures, weights: Floats) -> None:
        masses = weights[parts.state_of] * parts.weights
        chosen, owners = masses > 0, parts.state_of[masses > 0]
        self.means, self.variances = parts.parameters(parts.gaussian_of[chosen])
        self.masses, self._owner_weights = masses[chosen], weights[owners]
        self._shares, self._samples = parts.weights[chosen], parts.sizes[owners] * parts.weights[chosen]
        self._centre = self.means.mean(axis=0, dtype=np.float64)
        self._moments = np.hstack([self.means - self._centre, (self.means - self._centre) ** 2 + self.variances])

    def clustered(self, gaussians: int, rng: np.random.Generator) -> Mixtures:
        size = min(gaussians, len(self.means))
        sample = rng.choice(len(self.means), _SEEDING_POINTS * size, p=self.masses / self.masses.sum())
        return _clustered(self.means[sample], self.variances[sample], size, rng)

    def step(self, mixture: Mixtures) -> tuple[Mixtures, float]:
        """One step of EM, and the log-likelihood of a virtual sample before it."""
        weights, means, variances = mixture[0]
        singles = Mixtures.unshared(np.ones((len(weights), 1)), means[:, None], variances[:, None])
        expected = log_likelihoods(singles, self.means).T - (0.5 / variances) @ self.variances.T
        scores = np.log(weights)[:, None] + self._samples * expected
        best = scores.max(axis=0)
        shares = np.exp(np.maximum(scores - best, -300))
        totals = shares.sum(axis=0)
        shares *= self._owner_weights / totals
        weighted = shares * self._shares
        firsts, seconds = np.hsplit(weighted @ self._moments / weighted.sum(axis=1, keepdims=True), 2)
        weights = np.maximum(shares.sum(axis=1) / shares.sum(), _MIN_WEIGHT)
        means, variances = firsts + self._centre, np.maximum(seconds - firsts**2, self.variances.min(axis=0))
        score = self._owner_weights @ (best + np.log(totals)) / (self._owner_weights @ self._samples)
        return Mixtures.unshared([weights], [means.astype(mixture.dtype)], [variances]), float(score)


def _clustered(points: Floats, spreads: Floats, size: int, rng: np.random.Generator) -> Mixtures:
    """A start for EM from k-means. Each variance has one more point's worth of the whole's."""
    variance, origin = _positive(points.var(axis=0) + spreads.mean(axis=0)), points.mean(axis=0)
    closest = kmeans(points, size, rng, steps=_SEEDING_STEPS)
    members, centred = (closest == np.arange(size)[:, None]).astype(points.dtype), points - origin
    counts = members.sum(axis=1, keepdims=True)
    centres = members @ centred / np.maximum(counts, 1)
    variances = (members @ ((centred - centres[closest]) ** 2 + spreads) + variance) / (counts + 1)
    return Mixtures.unshared([(counts[:, 0] + 1) / (counts + 1).sum()], [centres + origin], [variances])


def _positive(variance: Floats) -> Floats:
    return np.where(variance > 0, variance, 1)
