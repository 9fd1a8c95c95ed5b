"""Models to start training from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.scoring import gaussian_scorer
from hmmkit.training.pooled import mean_and_variance
from hmmkit.training.statistics import Moments
from hmmkit.training.update import Updater
from hmmkit.training.viterbi import as_alignment, certain_visits


def flat_start(
    matrices: Mapping[str, ArrayLike],
    recordings: Iterable[ArrayLike],
    floor: float = 0.01,
    dtype: DTypeLike = np.float32,
) -> ModelSet:
    """An HMM for each named transition matrix, every state of it one Gaussian over all the recordings' frames.

    The models' variance floor is `floor` times that Gaussian's variance.

        models = flat_start({phone: left_to_right(3) for phone in phones}, recordings)
    """
    mean, variance = mean_and_variance(recordings)
    variance = np.where(variance > 0, variance, 1.0)
    shape = (sum(len(np.asarray(matrix)) - 2 for matrix in matrices.values()), 1, len(mean))
    means, variances = np.full(shape, mean, dtype), np.full(shape, variance, dtype)
    models = ModelSet.unshared(matrices, Mixtures.unshared(np.ones(shape[:2]), means, variances))
    return replace(models, variance_floor=(floor * variance).astype(dtype))


def fit_to_alignments(models: ModelSet, alignments: Iterable[tuple[ArrayLike, ArrayLike]]) -> ModelSet:
    """Estimate the mixtures from pairs of frames (T, width) and the state that each frame belongs to (T,)."""
    moments = aligned_moments(models.mixtures, alignments)
    return replace(models, mixtures=Updater().update_mixtures(models.mixtures, moments, models.variance_floor))


def aligned_moments(mixtures: Mixtures, alignments: Iterable[tuple[ArrayLike, ArrayLike]]) -> Moments:
    """The moments of frames whose states are known, from the same pairs as in fit_to_alignments."""
    moments = Moments.zeros(mixtures)
    for frames, alignment in alignments:
        scorer = gaussian_scorer(mixtures, frames)
        moments.add_visits(scorer, certain_visits(as_alignment(alignment, mixtures, len(scorer.frames))), 1e-6)
    return moments
