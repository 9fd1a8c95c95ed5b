"""Growing mixtures by splitting their heaviest Gaussians."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Bools, Floats, Ints, offsets_of, ranges
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.tying import without_unused

STEP = 0.2  # deviations by which each half moves


def split(
    models: ModelSet, gaussians: ArrayLike, occupancy: Floats | None = None, frames_each: float = 20.0
) -> ModelSet:
    """Grow each state to `gaussians` components: one number for all, or one a state. None shrinks.

    Given each state's `occupancy` in frames, a state gets no more than one Gaussian for every `frames_each`.
    """
    sizes = np.broadcast_to(gaussians, len(models.mixtures))
    if occupancy is not None:
        sizes = np.minimum(sizes, occupancy // frames_each)
    return without_unused(replace(models, mixtures=split_mixtures(models.mixtures, sizes.astype(np.int32))))


def split_mixtures(mixtures: Mixtures, sizes: Ints) -> Mixtures:
    """The grown mixtures. The pools only gain entries, and a variance that was shared stays shared."""
    sources, shifts, weights, changed = _plan(mixtures, np.maximum(sizes, mixtures.sizes))
    gaussian_of = mixtures.gaussian_of[sources]
    parents = gaussian_of[changed]
    means, variances = mixtures.parameters(parents)
    new_means = means + (shifts[changed, None] * np.sqrt(variances)).astype(mixtures.dtype)

    new = np.arange(len(parents))
    parents_variance = mixtures.variance_of[parents]
    shared = np.bincount(mixtures.variance_of)[parents_variance] > 1
    gaussian_of[changed] = len(mixtures.mean_of) + new
    return Mixtures(
        means=np.concatenate([mixtures.means, new_means]),
        variances=np.concatenate([mixtures.variances, variances]),
        mean_of=np.append(mixtures.mean_of, len(mixtures.means) + new),
        variance_of=np.append(mixtures.variance_of, np.where(shared, parents_variance, len(mixtures.variances) + new)),
        offsets=offsets_of(np.maximum(sizes, mixtures.sizes)),
        gaussian_of=gaussian_of,
        weights=weights,
    )


def _plan(mixtures: Mixtures, sizes: Ints) -> tuple[Ints, Floats, Floats, Bools]:
    """For each new component: the old one it comes from, its shift in deviations, its weight and if it is new.

    As in HTK, the next to split is the one with the highest weight less its number of splits, and the lower
    half goes at the end.
    """
    offsets = offsets_of(sizes)
    sources = ranges(mixtures.offsets[:-1], sizes)
    weights = mixtures.weights.take(sources, mode="clip")
    shifts, splits = np.zeros((2, len(sources)))
    growing = np.flatnonzero(sizes > mixtures.sizes)
    for place in range(1, sizes.max()):
        states = growing[(mixtures.sizes[growing] <= place) & (place < sizes[growing])]
        present = offsets[states, None] + np.arange(place)
        alive = np.where(weights[present] > 0, weights[present], -np.inf)
        upper, lower = offsets[states] + np.argmax(alive - splits[present], axis=1), offsets[states] + place
        weights[upper] /= 2
        splits[upper] += 1
        for values in sources, weights, splits, shifts:
            values[lower] = values[upper]
        shifts[upper] += STEP
        shifts[lower] -= STEP
    return sources, shifts, weights, splits > 0
