"""Moving a model's means towards one speaker's frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import sum_by
from hmmkit.models.mixtures import Mixtures
from hmmkit.training.statistics import Moments
from hmmkit.training.transforms import RowSums, require_prior, typical_shares, with_ones


def mllr_means(
    mixtures: Mixtures, moments: Moments, prior_frames: float = 1000.0, classes: ArrayLike | None = None
) -> Mixtures:
    """All means through the one affine transform that makes the frames most likely, or one for each class.

    `classes` gives each state a number. `prior_frames` frames that lie on the means join each class's, so little
    speech gives little change. C. Leggetter and P. Woodland, Computer Speech and Language 9(2), 1995.
    """
    require_prior(prior_frames)
    mean_of, means = mixtures.mean_of[mixtures.gaussian_of], mixtures.means - moments.centre.astype(np.float64)
    variances = mixtures.parameters(mixtures.gaussian_of)[1]
    class_of = np.broadcast_to(0 if classes is None else classes, len(mixtures))[mixtures.state_of]
    errors = moments.sums - moments.occupancy[:, None] * means[mean_of]
    moved = mixtures.means.copy()
    for members in (np.flatnonzero(class_of == number) for number in np.unique(class_of)):
        prior, inputs = typical_shares(mixtures)[members], with_ones(means[mean_of[members]])
        counts = moments.occupancy[members] + prior_frames * prior / prior.sum()
        sums = RowSums.of(0.0, inputs, counts[:, None] / variances[members], errors[members] / variances[members])
        ridge = 1e-9 * np.einsum("dii->di", sums.quadratic)[:, :, None] + 1e-30  # a class may have few means
        change = np.linalg.solve(sums.quadratic + ridge * np.eye(inputs.shape[1]), sums.linear[:, :, None])[:, :, 0]
        moved[mean_of[members]] = mixtures.means[mean_of[members]] + inputs @ change.T
    return replace(mixtures, means=moved)


def map_means(mixtures: Mixtures, moments: Moments, prior_frames: float = 10.0) -> Mixtures:
    """Each mean as the average of its frames and of `prior_frames` that lie on it.

    J.-L. Gauvain and C.-H. Lee, "Maximum a posteriori estimation for multivariate Gaussian mixture
    observations of Markov chains", IEEE Trans. SAP 2(2), 1994.
    """
    require_prior(prior_frames)
    mean_of, size = mixtures.mean_of[mixtures.gaussian_of], len(mixtures.means)
    counts = np.bincount(mean_of, moments.occupancy, size)[:, None]
    errors = sum_by(mean_of, moments.sums, size) - counts * (mixtures.means - moments.centre)
    return replace(mixtures, means=(mixtures.means + errors / (counts + prior_frames)).astype(mixtures.dtype))
