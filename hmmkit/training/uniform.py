"""Starting one HMM from examples of it, with no alignment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmkit.arrays import Floats, Ints, sum_by
from hmmkit.errors import HmmkitError
from hmmkit.models.model_set import ModelSet
from hmmkit.training.initial import aligned_moments
from hmmkit.training.update import Updater
from hmmkit.training.viterbi import single_gaussians

_NUDGE = 0.01  # of each coordinate, to either side, when a centre is split
_STEPS, _SETTLED = 10, 1e-3


def uniform_start(models: ModelSet, recordings: Sequence[Floats], updater: Updater | None = None) -> ModelSet:
    """Give each state of a lone HMM an equal share of every recording, and each Gaussian a cluster of that share."""
    mixtures, count, frames = models.mixtures, len(models.states), np.concatenate(recordings)
    states = models.states[np.concatenate([np.arange(len(each)) * count // len(each) for each in recordings])]
    components = mixtures.offsets[states]
    for state in np.flatnonzero(mixtures.sizes > 1):
        own = states == state
        if own.sum() < mixtures.sizes[state]:
            raise HmmkitError(f"state {state + 2} has {own.sum()} frames for {mixtures.sizes[state]} Gaussians")
        components[own] += _clusters(frames[own].astype(float), mixtures.sizes[state])
    moments = aligned_moments(single_gaussians(mixtures), [(frames, components)])
    return replace(models, mixtures=(updater or Updater()).update_mixtures(mixtures, moments, models.variance_floor))


def _clusters(points: Floats, size: int) -> Ints:
    """Each point's cluster. The one that lies widest is split, and k-means follows (Linde, Buzo and Gray, 1980)."""
    centres, nearest, spreads = points.mean(axis=0, keepdims=True), np.zeros(len(points), int), np.ones(1)
    norms = np.einsum("nd,nd->n", points, points)
    while len(centres) < size:
        widest, cost = spreads.argmax(), np.inf
        nudge = np.maximum(_NUDGE * abs(centres[widest]), _NUDGE**2)
        centres = np.vstack([centres, centres[widest] - nudge])
        centres[widest] += nudge
        for _ in range(_STEPS):
            squares = (centres**2).sum(axis=1) - 2 * points @ centres.T
            nearest, distances = squares.argmin(axis=1), np.sqrt(np.maximum(squares.min(axis=1) + norms, 0))
            counts = np.bincount(nearest, minlength=len(centres))
            np.divide(sum_by(nearest, points, len(centres)), counts[:, None], out=centres, where=counts[:, None] > 0)
            spreads = np.bincount(nearest, distances, len(centres)) / np.maximum(counts, 1)
            previous, cost = cost, distances.sum()
            if cost >= previous * (1 - _SETTLED):
                break
    return nearest
